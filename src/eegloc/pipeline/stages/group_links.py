"""A group's connectivity."""

from eegloc.config.groups import Statistics
from eegloc.groups.connectivity import COLUMNS, group_links, link_rows
from eegloc.groups.permutation import Tester
from eegloc.model.design import Question
from eegloc.model.dynamics import Connectivity
from eegloc.pipeline.graph import Outputs
from eegloc.pipeline.stages import Tsv


def group_connectivity(
    question: Question, recordings: dict[str, Connectivity], statistics: Statistics, seed: int
) -> Outputs:
    result = group_links(question, recordings, Tester(question.design, statistics.permutations, seed))
    yield "result", result
    yield "table", Tsv(COLUMNS, link_rows(result))
