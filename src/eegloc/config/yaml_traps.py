"""What YAML would silently read as something other than what was typed."""

import re
from pathlib import Path
from typing import Any

import yaml

from eegloc.base.errors import InputError

NUMBER = ("tag:yaml.org,2002:int", "tag:yaml.org,2002:float")
DEEPEST, MOST_VALUES = 30, 1_000_000


def _composed(path: Path) -> yaml.Node | None:
    """Snakemake reads a config as UTF-8 and nothing else."""
    try:
        return yaml.compose(path.read_text(encoding="utf-8-sig"), yaml.SafeLoader)
    except OSError as error:
        raise InputError(f"{path} can't be opened: {error.strerror}. Paths start from {Path.cwd()}.") from None
    except (UnicodeDecodeError, yaml.reader.ReaderError):
        raise InputError(f"{path} is not plain UTF-8 text. In your editor, choose Save As and UTF-8.") from None
    except yaml.MarkedYAMLError as error:
        marks = [mark.line + 1 for mark in (error.context_mark, error.problem_mark) if mark]
        raise InputError(
            f"{path}, line {' or '.join(map(str, sorted(set(marks))))}: {error.problem}. Indent with spaces, equally "
            "for keys that belong together; close every bracket and quote; and put a space after each colon."
        ) from None
    except RecursionError:
        raise _endless(path) from None


def _endless(path: Path) -> InputError:
    return InputError(f"{path} is nested too deeply, or holds an alias within itself. Write the values out.")


def check_yaml(path: Path) -> None:
    root = _composed(path)
    if not isinstance(root, yaml.MappingNode):
        raise InputError(f"{path} has no keys. `eegloc init` writes a config to start from.")

    def refuse(node: yaml.Node, message: str) -> InputError:
        return InputError(f"{path}, line {node.start_mark.line + 1}: {message}")

    waiting, count = list[tuple[yaml.Node, int]]([(root, 0)]), 0
    while waiting:
        (node, depth), count = waiting.pop(), count + 1
        if depth > DEEPEST or count > MOST_VALUES:
            raise _endless(path)
        if node.tag not in yaml.SafeLoader.yaml_constructors and not node.tag.endswith(":merge"):
            raise refuse(node, f"YAML reads {node.tag} as a type. Put the value in quotes.")
        if isinstance(node, yaml.MappingNode):
            keys = set()
            for key, value in node.value:
                if not isinstance(key, yaml.ScalarNode):
                    raise refuse(key, "a key can't be a list or have braces. Put a value with `{subject}` in quotes.")
                if str(key.value) in keys:
                    raise refuse(key, f"'{key.value}' is given twice here. Remove or rename one.")
                if key.tag.endswith((":bool", ":null", ":timestamp")):
                    raise refuse(key, f'YAML doesn\'t read {key.value} as a name. Write "{key.value}".')
                keys.add(str(key.value))
                waiting += [(key, depth + 1), (value, depth + 1)]
        elif isinstance(node, yaml.SequenceNode):
            waiting += [(item, depth + 1) for item in node.value]
        elif node.tag in NUMBER and re.search(r"^[+-]?0\d|[:_]", node.value):
            raise refuse(
                node,
                f'YAML would change {node.value}. Write "{node.value}" for a name, or a plain number with a '
                "decimal point.",
            )


def read_yaml(path: Path) -> dict[str, Any]:
    """For commands other than Snakemake, which reads the config itself."""
    check_yaml(path)
    return dict(yaml.safe_load(path.read_bytes()))
