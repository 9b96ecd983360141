"""Settings as labels, and labels as file names."""

import hashlib
import json
import re
from collections.abc import Mapping
from typing import Any

from crl.training.plan import KINDS

LONGEST_FILE_NAME = 80


def flatten(table: Mapping[str, Any], prefix: str = "") -> dict[str, Any]:
    """Nested tables as dotted keys, with `learner` for `learner.name`."""
    flat: dict[str, Any] = {}
    for key, value in table.items():
        if isinstance(value, Mapping):
            flat |= flatten(value, f"{prefix}{key}.")
        else:
            flat[prefix + key] = value
    short = {f"{kind}.name": kind for kind in KINDS}
    return {short.get(key, key): value for key, value in flat.items()}


def spell(value: Any) -> str:
    """A setting's value, much as its file has it."""
    if value is None:
        return "unset"
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False, default=str)


def label(settings: Mapping[str, Any]) -> str:
    """Such as "scg, learner.passes=8"."""
    flat = flatten(settings)
    return ", ".join(spell(value) if key in KINDS else f"{key}={spell(value)}" for key, value in flat.items())


def file_name(text: str) -> str:
    """A name that is safe on any file system. Where it loses some of the text, a digest keeps it distinct."""
    plain = re.sub(r"[^A-Za-z0-9_.,=+-]+", "-", text.replace(", ", ",")).strip(".-")[:LONGEST_FILE_NAME]
    if plain and plain.replace(",", ", ") == text:
        return plain
    return f"{plain}-{digest(text.encode())}".lstrip("-")


def digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()[:6]
