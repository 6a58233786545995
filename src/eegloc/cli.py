"""The `eegloc` command."""

import argparse
import shutil
import subprocess
import sys
from pathlib import Path

CONFIG = Path("config", "config.yaml")


def project_folder() -> Path:
    """Where the Snakefile is: inside an installed package, or at the top of a checkout."""
    package = Path(__file__).parent
    return package / "project" if (package / "project").is_dir() else package.parents[1]


def init(folder: Path) -> int:
    source = project_folder() / "config"
    files = [path.relative_to(source) for path in sorted(source.rglob("*")) if path.is_file()]
    if taken := [str(folder / "config" / file) for file in files if (folder / "config" / file).exists()]:
        sys.exit(f"{taken[0]} exists already, and nothing was written. Choose another folder.")
    shutil.copytree(source, folder / "config", dirs_exist_ok=True, copy_function=shutil.copyfile)
    print(f"Wrote {folder / CONFIG}. In {folder}, `eegloc run` runs it on the sample recording.")
    return 0


def run(options: list[str]) -> int:
    snakefile = project_folder() / "Snakefile"
    return subprocess.call([sys.executable, "-m", "snakemake", *options, "--snakefile", str(snakefile)])


def main(arguments: list[str] | None = None) -> int:
    arguments = sys.argv[1:] if arguments is None else arguments
    if arguments[:1] == ["run"]:
        return run(arguments[1:])
    parser = argparse.ArgumentParser(prog="eegloc", description="Turn scalp EEG into brain sources.")
    commands = parser.add_subparsers(dest="command", required=True)
    commands.add_parser("init", help="write a working config into a folder").add_argument("folder", type=Path)
    commands.add_parser("run", help="run the workflow here; all further options go to Snakemake")
    return init(parser.parse_args(arguments).folder)
