"""Users' names as file names."""

import hashlib
import re
from collections.abc import Collection
from unicodedata import normalize
from urllib.parse import quote

# Windows has no files of these names, whatever their suffix.
DEVICES = r"(?i:con|prn|aux|nul|(com|lpt)[\d¹²³])$"


def safe(name: str, among: Collection[str | None] = ()) -> str:
    """Letters, digits, - and _ stay, and all else is percent-encoded, so different names stay different. Windows and
    macOS ignore case, so a name that differs from another `among` only in that has its capitals encoded too."""
    folded = normalize("NFKC", name).casefold()
    twin = any(other and other != name and normalize("NFKC", other).casefold() == folded for other in among)
    unsafe = r"[^a-z0-9_-]|^-" if twin else rf"[^\w-]|^-|^(?={DEVICES})."
    encoded = re.sub(unsafe, lambda match: "".join(f"%{byte:02X}" for byte in match[0].encode()), name)
    if len(encoded.encode()) <= 70:
        return encoded
    return f"{quote(name[:20], safe='')[:50]}%%{hashlib.sha256(name.encode()).hexdigest()[:12]}"


def map_name(
    condition: str, window: str | None, band: str | None, several_windows: bool, among: Collection[str | None] = ()
) -> str:
    """`among` are the names of all conditions, contrasts, windows and bands."""
    window = window.replace(" ", "_") if window and window.endswith(" ms") else window
    return "+".join(safe(part, among) for part in (condition, window if several_windows else None, band) if part)
