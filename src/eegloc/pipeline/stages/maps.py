"""A posterior's source estimates, figures and exports."""

from pathlib import Path

from eegloc.analysis.problems import Analysis, Solution
from eegloc.export.map_files import write_maps
from eegloc.pipeline.graph import Outputs
from eegloc.pipeline.stages import log


def maps(analysis: Analysis, solution: Solution, name: str, formats: list[str]) -> Outputs:
    def write(folder: Path) -> None:
        if undrawn := write_maps(folder, analysis, solution, name, formats):
            log.info("The last %d maps have no figure.", undrawn)

    yield "maps", write
