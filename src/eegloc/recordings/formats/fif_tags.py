"""The chain of tags in a FIF file. MNE has no public way to ask if it is whole, or for the parts of split epochs."""

import gzip
import re
import struct
from dataclasses import dataclass
from pathlib import Path

BLOCK_START, BLOCK_END, REF_ROLE, REF_NUMBER, REF_NAME = 104, 105, 115, 117, 118
NEXT_FILE = 2
CONTENTS = {102: "raw", 112: "raw", 119: "raw", 373: "epochs", 104: "averages"}  # by the kind of block


@dataclass(frozen=True)
class Outline:
    contents: str | None  # raw, epochs or averages
    whole: bool  # every block that begins also ends
    next_part: Path | None


def outline(path: Path) -> Outline:
    contents, depth, role, name = None, 0, 0, None
    with gzip.open(path) if path.suffix.lower() == ".gz" else path.open("rb") as file:
        while len(header := file.read(16)) == 16:
            kind, _, size, following = struct.unpack(">iIii", header)
            end = file.tell() + max(size, 0)
            if kind in (BLOCK_START, BLOCK_END, REF_ROLE, REF_NUMBER):
                value = int.from_bytes(file.read(4), "big")
                depth += (kind == BLOCK_START) - (kind == BLOCK_END)
                if kind == BLOCK_START:
                    contents = contents or CONTENTS.get(value)
                elif kind == REF_ROLE:
                    role = value
                elif kind == REF_NUMBER and role == NEXT_FILE and name is None:
                    name = re.sub(r"(-\d+)?\.", f"-{value}.", path.name, count=1)
            elif kind == REF_NAME and role == NEXT_FILE:
                name = file.read(size).decode("latin-1")
            if following < 0:
                break
            file.seek(max(following, end))
    return Outline(contents, depth == 0, path.parent / name if name else None)


def parts(path: Path) -> list[Path]:
    """The file and those that continue it. The last may be missing."""
    found = [path]
    while found[-1].is_file() and (following := outline(found[-1]).next_part) and following not in found:
        found.append(following)
    return found
