"""A learned generative prior on where the cortex is active, sampled. See docs/learned-priors.md."""

import hashlib
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np
from pydantic import Field

from eegloc.base.errors import InputError
from eegloc.base.settings import UserPath
from eegloc.inverse.learned.prior import Learned
from eegloc.inverse.weighting import Oriented
from eegloc.model.problem import Problem

if TYPE_CHECKING:
    from eegloc.inverse.learned.diffusion.model import Model
    from eegloc.inverse.learned.diffusion.posterior import DiffusionPosterior

FEWEST_MAPS, MOST_MAPS = 5, 10_000


class Diffusion(Learned, Oriented):
    method: ClassVar[str] = "a diffusion model of cortical activity, sampled by twisted sequential Monte Carlo"
    citation: ClassVar[str] = "Song et al. 2021; Wu et al. 2023"
    needs_mesh: ClassVar[bool] = True
    needs_normals: ClassVar[bool] = True

    maps: UserPath | None = Field(
        None, description="A folder of NIfTI volumes in MNI152 space to train on. Default: simulated patches."
    )
    training_steps: int = Field(5000, ge=20, le=1_000_000, description="Each is a batch of 16 maps.")
    runs: int = Field(16, ge=2, le=64, description="Independent runs of the sampler, which are pooled.")
    particles: int = Field(2, ge=1, le=64, description="In each run. More come closer to the exact posterior.")
    steps: int = Field(100, ge=10, le=5000, description="Of the reverse diffusion.")

    def clauses(self, problem: Problem) -> list[str]:
        maps = "maps supplied by the user" if self.maps else "simulated patches"
        return [
            *super().clauses(problem),
            f"{self.training_steps:,} steps of training on {maps}",
            f"{self.runs} runs of {self.particles} particles over {self.steps} steps",
        ]

    def map_files(self) -> list[Path]:
        if self.maps is None:
            return []
        files = sorted(file for file in self.maps.glob("[!.]*") if file.name.lower().endswith((".nii", ".nii.gz")))
        if not FEWEST_MAPS <= len(files) <= MOST_MAPS:
            found = f"holds {len(files)} .nii or .nii.gz files" if self.maps.is_dir() else "is not a folder"
            raise InputError(f"maps: {self.maps} {found}. Give a folder with {FEWEST_MAPS} to {MOST_MAPS:,} of them.")
        return files

    def shared_model(self) -> tuple[str, dict[str, Any]]:
        trained_on = "patches" if self.maps is None else hashlib.sha256(bytes(self.maps)).hexdigest()[:10]
        return f"diffusion-{trained_on}-{self.training_steps}", {
            "files": self.map_files(),
            "steps": self.training_steps,
        }

    def train(self, problems: list[Problem], progress: Path | None = None) -> "Model":
        """It takes only the seed from the problems."""
        from eegloc.inverse.learned.diffusion.fitting import train

        return train(self.map_files(), self.training_steps, problems[0].seed, progress)

    def posterior(self, problem: Problem, model: "Model") -> "DiffusionPosterior":
        from eegloc.inverse.learned.diffusion.posterior import DiffusionPosterior

        sds = np.sqrt(self.component_variances(problem))
        return DiffusionPosterior(problem, model, sds, self.runs, self.particles, self.steps)

    def obstacle(self, problem: Problem) -> str | None:
        if self.maps and problem.space.mni is None:
            return "`maps` are in MNI space, and a bare forward has no MNI coordinates"
        return super().obstacle(problem)
