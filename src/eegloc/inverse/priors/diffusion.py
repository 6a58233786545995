"""A learned generative prior on where the cortex is active, sampled. See docs/learned-priors.md."""

from pathlib import Path
from typing import TYPE_CHECKING, ClassVar

import numpy as np
from pydantic import Field

from eegloc.config.base import UserPath
from eegloc.errors import InputError
from eegloc.inverse.problem import Problem
from eegloc.inverse.weighting import Oriented
from eegloc.learned.prior import Learned

if TYPE_CHECKING:
    from eegloc.learned.diffusion.model import Model
    from eegloc.learned.diffusion.posterior import DiffusionPosterior

FEWEST_MAPS, MOST_MAPS = 5, 10_000


class Diffusion(Learned, Oriented):
    method: ClassVar[str] = "a diffusion model of cortical activity, sampled by twisted sequential Monte Carlo"
    citation: ClassVar[str] = "Song et al. 2021; Wu et al. 2023"
    needs_mesh: ClassVar[bool] = True

    maps: UserPath | None = Field(
        None, description="A folder of NIfTI volumes in MNI152 space to train on. Default: simulated patches."
    )
    training_steps: int = Field(5000, ge=20, le=1_000_000, description="Each is a batch of 16 maps.")
    runs: int = Field(16, ge=2, le=64, description="Independent runs of the sampler, which are pooled.")
    particles: int = Field(2, ge=1, le=64, description="In each run. More come closer to the exact posterior.")
    steps: int = Field(100, ge=10, le=5000, description="Of the reverse diffusion.")

    def map_files(self) -> list[Path]:
        if self.maps is None:
            return []
        files = sorted(file for file in self.maps.glob("[!.]*") if file.name.lower().endswith((".nii", ".nii.gz")))
        if not FEWEST_MAPS <= len(files) <= MOST_MAPS:
            found = f"holds {len(files)} .nii or .nii.gz files" if self.maps.is_dir() else "is not a folder"
            raise InputError(f"maps: {self.maps} {found}. Give a folder with {FEWEST_MAPS} to {MOST_MAPS:,} of them.")
        return files

    def train(self, problems: list[Problem], progress: Path | None = None) -> "Model":
        """It takes only the seed from the problems."""
        from eegloc.learned.diffusion.fitting import train

        return train(self.map_files(), self.training_steps, problems[0].seed, progress)

    def posterior(self, problem: Problem, model: "Model") -> "DiffusionPosterior":
        from eegloc.learned.diffusion.posterior import DiffusionPosterior

        sds = np.sqrt(self.component_variances(problem))
        return DiffusionPosterior(problem, model, sds, self.runs, self.particles, self.steps)

    def obstacle(self, problem: Problem) -> str | None:
        if self.maps and problem.space.mni is None:
            return "`maps` are in MNI space, and a bare forward has no MNI coordinates"
        return super().obstacle(problem)
