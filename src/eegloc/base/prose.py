"""Lists and ranges, as a methods paragraph words them."""

from collections.abc import Iterable

from eegloc.base.errors import listing


def joined(parts: list[str]) -> str:
    if len(parts) > 8:
        return listing(parts, 8)
    return " and ".join(filter(None, [", ".join(parts[:-1]), *parts[-1:]]))


def spanned(values: Iterable[float]) -> str:
    """The least and the greatest, to two digits: once, if they are then the same."""
    ordered = sorted(values)
    return " to ".join(dict.fromkeys(f"{float(f'{value:.2g}'):g}" for value in (ordered[0], ordered[-1])))
