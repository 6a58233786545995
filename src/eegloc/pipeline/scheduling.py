"""Keeping Snakemake's own work in proportion to the number of jobs."""

from typing import Any

DEFAULT_LIMIT = (100, 1)  # jobs, in so many seconds


def drop_default_rate_limit(scheduler: Any) -> None:
    """Under a rate limit, each finished job leaves a timer that wakes the scheduler every second until the run
    ends, so a study's time grows with the square of its size. No option turns the limit off. One that the user
    sets is kept. As this reaches into the scheduler, pyproject.toml allows only the versions that it was tried on."""
    limit = scheduler.job_rate_limiter
    if limit and (limit.max_jobs, limit.timespan) == DEFAULT_LIMIT:
        scheduler.job_rate_limiter = None
