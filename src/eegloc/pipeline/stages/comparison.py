"""Comparing a recording's priors."""

from typing import Any

from eegloc.analysis.comparison import COLUMNS, comparison_rows, held_out, model_average
from eegloc.base import storage
from eegloc.base.tables import write_table
from eegloc.pipeline.stages.inverse import load_analysis, load_earlier, load_prior, write_solution


def predict(job: Any) -> None:
    told = job.params.job
    analysis = load_analysis(job.input, told["seed"])
    storage.save(job.output[0], held_out(analysis, load_prior(job), load_earlier(job)))


def compare(job: Any) -> None:
    told = job.params.job

    def scores(paths: list[str]) -> dict:
        return {name: storage.load(path) for name, path in zip(told["priors"], paths)}

    rows = comparison_rows(scores(job.input.evidence), scores(job.input.held_out), told["candidates"])
    write_table(job.output[0], COLUMNS, rows)


def average(job: Any) -> None:
    analysis = load_analysis(job.input)
    solutions = dict(zip(job.params.job["candidates"], map(storage.load, job.input.posteriors)))
    write_solution(job, analysis, model_average(analysis, solutions))
