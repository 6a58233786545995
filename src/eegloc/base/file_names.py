"""Users' names as file names."""

import hashlib
import re
from urllib.parse import quote


def safe(name: str) -> str:
    """Letters, digits, - and _ stay, and all else is percent-encoded, so different names stay different."""
    encoded = re.sub(r"[^\w-]|^-", lambda match: "".join(f"%{byte:02X}" for byte in match[0].encode()), name)
    if len(encoded.encode()) <= 70:
        return encoded
    return f"{quote(name[:20], safe='')[:50]}%%{hashlib.sha256(name.encode()).hexdigest()[:12]}"


def map_name(condition: str, window: str | None, band: str | None, several_windows: bool) -> str:
    window = window.replace(" ", "_") if window and window.endswith(" ms") else window
    return "+".join(safe(part) for part in (condition, window if several_windows else None, band) if part)
