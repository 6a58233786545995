"""The one exception that is shown to users without a traceback."""

import difflib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager


class InputError(ValueError):
    """Something that the user gave can't be used. The message names the cause and the fix."""


def listing(names: Iterable[object], most: int = 30) -> str:
    words = [str(name) for name in names]
    more = f" and {len(words) - most} more" if len(words) > most else ""
    return (", ".join(words[:most]) or "none") + more


def choices(wrong: object, valid: Iterable[object]) -> str:
    """The tail of a message about an unknown name."""
    words = [str(name) for name in valid]
    close = difflib.get_close_matches(str(wrong), words, n=1)
    return (f"Did you mean '{close[0]}'? " if close else "") + f"Choices: {listing(words)}."


@contextmanager
def reading(path: object) -> Iterator[None]:
    """Libraries report a damaged file with any exception at all; name the file."""
    try:
        yield
    except (InputError, MemoryError):
        raise
    except FileNotFoundError as error:
        raise InputError(
            f"{path} needs a file that is missing ({error}). Put it beside it, under that name."
        ) from error
    except Exception as error:
        cause = " ".join(str(error).split())[:300] or type(error).__name__
        raise InputError(
            f"{path} can't be read ({cause}). It may be cut short or of another format; copy or export it again."
        ) from error
