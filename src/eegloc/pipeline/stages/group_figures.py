"""A group's maps and its report."""

from typing import Any

from eegloc.base import storage
from eegloc.config.groups import Statistics
from eegloc.config.priors import make_prior
from eegloc.export.group_maps import write_maps
from eegloc.groups.template import template
from eegloc.report.group import UnderPrior, group_page
from eegloc.report.page import write_page


def group_maps(job: Any) -> None:
    with storage.whole(job.output[0]) as folder:
        write_maps(folder, storage.load(job.input[0]), template(), job.wildcards.prior)


def group_report(job: Any) -> None:
    told = job.params.job
    priors = [
        UnderPrior(name, make_prior(options), storage.load(path))
        for (name, options), path in zip(told["priors"], job.input)
    ]
    options = Statistics.model_validate(told["statistics"])
    write_page(job.output[0], group_page(job.wildcards.cohort, priors, told["members"], options, template()))
