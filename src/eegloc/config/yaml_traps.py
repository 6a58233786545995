"""What YAML would silently read as something other than what was typed."""

import re
from pathlib import Path
from typing import Any

import yaml

from eegloc.base.errors import InputError

NUMBER = ("tag:yaml.org,2002:int", "tag:yaml.org,2002:float")


def check_yaml(path: Path) -> None:
    with path.open("rb") as file:
        root = yaml.compose(file, yaml.SafeLoader)

    def refuse(node: yaml.Node, message: str) -> InputError:
        return InputError(f"{path}, line {node.start_mark.line + 1}: {message}")

    seen, waiting = set(), [root]
    while waiting:
        node = waiting.pop()
        if id(node) in seen:
            continue
        seen.add(id(node))
        if isinstance(node, yaml.MappingNode):
            keys = set()
            for key, value in node.value:
                if str(key.value) in keys:
                    raise refuse(key, f"'{key.value}' is given twice here. Remove or rename one.")
                if key.tag.endswith((":bool", ":null", ":timestamp")):
                    raise refuse(key, f'YAML doesn\'t read {key.value} as a name. Write "{key.value}".')
                keys.add(str(key.value))
                waiting += [key, value]
        elif isinstance(node, yaml.SequenceNode):
            waiting += node.value
        elif node is not None and node.tag in NUMBER and re.search(r"^[+-]?0\d|[:_]", node.value):
            raise refuse(
                node,
                f'YAML would change {node.value}. Write "{node.value}" for a name, or a plain number with a '
                "decimal point.",
            )


def read_yaml(path: Path) -> dict[str, Any]:
    """For commands other than Snakemake, which reads the config itself."""
    try:
        check_yaml(path)
        config = yaml.safe_load(path.read_bytes())
    except (OSError, yaml.YAMLError) as error:
        raise InputError(f"{path} can't be read as a config: {error}") from None
    if not isinstance(config, dict):
        raise InputError(f"{path} has no keys. `eegloc init` writes a config to start from.")
    return config
