"""A hash of the code that some modules can run: their own, and all that they import, directly or not."""

import hashlib
import re
import sys
from collections.abc import Iterator
from functools import cache
from pathlib import Path

SOURCE_ROOT = Path(__file__).parents[2]
# Parsing every module would add half a second to each run. A test holds this to what Python's parser finds.
IMPORT = re.compile(r"^[ \t]*(?:from[ \t]+([\w.]+)[ \t]+)?import[ \t]+(\([^)]*\)|[^\n#]*)", re.MULTILINE)


def digest(*parts: str | bytes) -> str:
    return hashlib.sha256(b"\0".join(p if isinstance(p, bytes) else p.encode() for p in parts)).hexdigest()[:24]


def imported_names(source: str, package: str) -> Iterator[str]:
    """Dotted names that may be modules."""
    for origin, listed in IMPORT.findall(source):
        if dots := len(origin) - len(origin.lstrip(".")):
            origin = ".".join([package.rsplit(".", dots - 1)[0], origin[dots:]]).strip(".")
        items = re.sub(r"#.*", "", listed).strip("()").split(",")
        yield from (f"{origin}.{item.split()[0]}".lstrip(".") for item in items if item.split())


def _files_of(name: str, root: Path) -> Iterator[Path]:
    """The module of this name, and the packages above it."""
    path = root
    for part in name.split("."):
        path = path / part
        yield from (file for file in (path / "__init__.py", path.with_name(f"{part}.py")) if file.is_file())


@cache
def _imports(file: Path, root: Path) -> list[tuple[Path, Path]]:
    """Of eegloc, of the file's own package, and of the working directory if it lies there. Each with its root."""
    package, found = file.relative_to(root).parent.parts, []
    for name in imported_names(file.read_text(encoding="utf-8", errors="replace"), ".".join(package)):
        top = name.partition(".")[0]
        if top == "eegloc":
            found += [(each, SOURCE_ROOT) for each in _files_of(name, SOURCE_ROOT)]
        elif top in package[:1] or root == Path.cwd():
            found += [(each, root) for each in _files_of(name, root)]
    return found


def _root_of(module: str) -> Path:
    """The folder that it is imported from. A module that isn't eegloc's has been imported already."""
    if module.partition(".")[0] == "eegloc":
        return SOURCE_ROOT
    file = Path(str(sys.modules[module].__file__)).absolute()
    return file.parents[module.count(".") + (file.name == "__init__.py")]


@cache
def _resources(package: Path) -> list[Path]:
    """Templates, scripts and data: what lies in a package's folders that hold no Python."""
    folders = (each for each in package.iterdir() if each.is_dir() and each.name != "__pycache__")
    plain = (folder for folder in folders if not any(folder.rglob("*.py")))
    return [file for folder in plain for file in folder.rglob("[!.]*") if file.is_file()]


def code_files(modules: frozenset[str]) -> dict[Path, Path]:
    """Each file, with the folder that it is imported from."""
    waiting = [(file, _root_of(module)) for module in modules for file in _files_of(module, _root_of(module))]
    found: dict[Path, Path] = {}
    while waiting:
        file, root = waiting.pop()
        if file not in found:
            found[file] = root
            waiting += _imports(file, root)
    own = (file.parent for file, root in found.items() if file.name == "__init__.py" and root == SOURCE_ROOT)
    return found | {file: SOURCE_ROOT for package in own for file in _resources(package)}


@cache
def _contents(file: Path) -> str:
    return digest(file.read_bytes())


@cache
def code_version(modules: frozenset[str]) -> str:
    files = code_files(modules).items()
    return digest(*sorted(f"{file.relative_to(root).as_posix()} {_contents(file)}" for file, root in files))
