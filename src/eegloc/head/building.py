"""The anatomy of whichever head a recording names."""

from pathlib import Path

from eegloc.head.anatomy import Anatomy
from eegloc.head.template import template_anatomy


def build_anatomy(folder: Path | None) -> Anatomy:
    """From a FreeSurfer subject's folder, or the template."""
    if folder is None:
        return template_anatomy()
    from eegloc.head.freesurfer import subject_anatomy  # scipy.spatial is slow to import

    return subject_anatomy(folder)
