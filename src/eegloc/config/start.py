"""Snakemake opens a --configfile and its cache before the Snakefile can speak, and fails with a traceback."""

import argparse
import sys
import tempfile
from pathlib import Path

from platformdirs import user_cache_path

from eegloc.base.errors import InputError
from eegloc.config.yaml_traps import check_yaml


def check_start(options: list[str]) -> None:
    """`options` are Snakemake's. The default profile calls this, as it is read first."""
    parser = argparse.ArgumentParser(add_help=False, allow_abbrev=False)
    parser.add_argument("--configfile", "--configfiles", nargs="*", type=Path, default=[])
    try:
        for path in parser.parse_known_args(options)[0].configfile:
            check_yaml(path)
        (cache := user_cache_path("snakemake")).mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=cache).close()
    except InputError as error:
        sys.exit(f"The config can't be used.\n{error}")
    except OSError as error:
        sys.exit(
            f"Snakemake keeps a cache in your home folder, which can't be written ({error}).\n"
            "Set XDG_CACHE_HOME to a folder that can: `export XDG_CACHE_HOME=$PWD/.cache`."
        )
