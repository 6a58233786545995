"""The `eegloc` command."""

import argparse
import os
import shutil
import subprocess
import sys
from importlib.metadata import version
from pathlib import Path

from eegloc.base.errors import InputError

CONFIG = Path("config", "config.yaml")
STARTING_FILES = ("config", "workflow/profiles")


def project_folder() -> Path:
    """Where the Snakefile is: inside an installed package, or at the top of a checkout."""
    package = Path(__file__).parent
    return package / "project" if (package / "project").is_dir() else package.parents[1]


def init(folder: Path) -> int:
    source = project_folder()
    files = [path.relative_to(source) for part in STARTING_FILES for path in sorted((source / part).rglob("*.*"))]
    if taken := [folder / file for file in files if os.path.lexists(folder / file)]:
        sys.exit(f"{taken[0]} exists already, and nothing was written. Choose another folder.")
    for file in files:
        (folder / file).parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(source / file, folder / file)
    print(f"Wrote {folder / CONFIG}. In {folder}, `eegloc run` runs it on the sample recording.")
    return 0


def run(options: list[str]) -> int:
    from eegloc.config.start import check_start

    check_start(options)  # they may name another profile
    snakefile = project_folder() / "Snakefile"
    return subprocess.call([sys.executable, "-m", "snakemake", "--snakefile", str(snakefile), *options])


def simulate(given: argparse.Namespace) -> int:
    from eegloc.api import prepare
    from eegloc.config.project import load_project
    from eegloc.config.yaml_traps import read_yaml
    from eegloc.pipeline.clearing import refuse_users_files
    from eegloc.pipeline.plan import Plan
    from eegloc.pipeline.records import SIMULATIONS, in_the_way, publish, read_record
    from eegloc.pipeline.stages import Tsv
    from eegloc.recordings.settings import RecordingSettings
    from eegloc.simulation import study

    project = load_project(read_yaml(given.configfile))
    Plan(project).check_files()
    name = given.recording or next(iter(project.recordings))
    settings, key = Plan(project).settings(name), f"{SIMULATIONS}/{name}"
    table, plot = f"{key}/accuracy.tsv", f"{key}/calibration.png"
    refuse_users_files(in_the_way(project.output, [table, plot], read_record(project.output, key)))
    keys = settings.model_dump(include=set(RecordingSettings.model_fields))
    prepared = prepare(keys.pop("path"), seed=project.seed, **keys)
    priors = project.priors_of(name)
    rows, draw = study.simulate(prepared.analysis, prepared.trials, priors, given.cases, given.snr, name)
    publish(project.output, key, "", [(table, Tsv(list(rows[0]), rows)), (plot, draw)])
    columns = ["mean_mm", "median_mm", "coverage90", "mean_radius_mm", "right_count", "false_sources"]
    width = max(len(f"{row['prior']}, {row['activity']}") for row in rows) + 2
    print(f"{'':{width}}", *(f"{column:>14}" for column in columns))
    for row in rows:
        cells = ("n/a" if row[column] is None else f"{row[column]:.2f}" for column in columns)
        print(f"{row['prior']}, {row['activity']}".ljust(width), *(f"{cell:>14}" for cell in cells))
    print(f"The table and the calibration plot are in {project.output / key}.")
    return 0


def main(arguments: list[str] | None = None) -> int:
    arguments = sys.argv[1:] if arguments is None else arguments
    if arguments[:1] == ["run"]:
        return run(arguments[1:])
    parser = argparse.ArgumentParser(prog="eegloc", description="Turn scalp EEG into brain sources.")
    parser.add_argument("--version", action="version", version=version("eegloc"))
    commands = parser.add_subparsers(dest="command", required=True)
    commands.add_parser("init", help="write a working config into a folder").add_argument("folder", type=Path)
    commands.add_parser("run", help="run the workflow here; all further options go to Snakemake")
    simulation = commands.add_parser("simulate", help="measure how well a recording's set-up can localise")
    simulation.add_argument("recording", nargs="?", help="its name in the config (default: the first)")
    simulation.add_argument("--configfile", type=Path, default=CONFIG)
    simulation.add_argument("--cases", type=int, default=60, help="how many averages to simulate (default: 60)")
    simulation.add_argument(
        "--snr",
        type=float,
        nargs=2,
        default=(1.0, 5.0),
        metavar=("LOW", "HIGH"),
        help="each source's amplitude over the average's noise, at the electrodes (default: 1 5)",
    )
    given = parser.parse_args(arguments)
    try:
        return init(given.folder) if given.command == "init" else simulate(given)
    except InputError as error:
        sys.exit(str(error))
