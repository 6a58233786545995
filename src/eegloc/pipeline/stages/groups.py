"""A recording's share of its groups, and each group's results."""

from collections.abc import Callable
from dataclasses import replace

from eegloc.analysis.problems import Analysis, Solution
from eegloc.config.groups import Statistics
from eegloc.groups.contribution import Morph, linear_contribution, posterior_contribution, resolution_of
from eegloc.groups.operator import group_operator
from eegloc.groups.parts import Contribution
from eegloc.groups.study import Study
from eegloc.groups.subjects import Sample
from eegloc.groups.tables import TABLES, tables_of
from eegloc.groups.template import has_deep, template
from eegloc.inverse.prior import Prior
from eegloc.model.design import Question
from eegloc.model.recording import Trials
from eegloc.pipeline.graph import Outputs
from eegloc.pipeline.stages import Tsv, log_checks
from eegloc.recordings.settings import RecordingSettings
from eegloc.report.group_methods import recording_sentences


def contribution(
    name: str,
    settings: RecordingSettings,
    analysis: Analysis,
    solution: Solution,
    prior: Prior,
    prior_name: str,
    trials: Trials | None,
    half_gaps: bool,
) -> Outputs:
    """`trials` are given where the prior has an operator."""
    morph = Morph(analysis.lead_field, template(deep=has_deep(analysis.lead_field)))
    if trials is None or solution.skipped:
        made = posterior_contribution(name, analysis, solution, morph)
    elif prior.adaptive:
        made = linear_contribution(name, analysis, trials, lambda each: group_operator(analysis, prior, each), morph)
    else:
        operator = group_operator(analysis, prior)
        made = linear_contribution(name, analysis, trials, lambda _: operator, morph)
        made = replace(made, resolution=resolution_of(operator, morph))
    if not half_gaps:  # they are large, and only a paired test of power reads them
        made = replace(made, parts={key: replace(part, half_gap=None) for key, part in made.parts.items()})
    methods = recording_sentences(analysis, settings, prior_name, prior, solution, has_operator=trials is not None)
    yield "contribution", replace(made, methods=methods)


def group_tests(
    question: Question,
    contributions: dict[str, Callable[[], Contribution]],
    excluded: dict[str, list[str]],
    statistics: Statistics,
    seed: int,
) -> Outputs:
    """`contributions` are by recording, and `excluded` by group."""
    sample = Sample(question, lambda name: contributions[name]())
    study = Study(sample, template(deep=sample.has_deep), statistics, seed)
    result = study.result()
    log_checks(result.checks)
    yield "result", result
    for name, rows in tables_of(study, result, excluded).items():
        yield name, Tsv(TABLES[name], rows)
