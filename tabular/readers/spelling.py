"""The names in a CSV model: its reserved columns, and text that a spreadsheet would run as a formula."""

import re

COLUMNS = {
    "state": ("state", "idstatefrom"),
    "action": ("action", "idaction"),
    "next_state": ("nextstate", "idstateto"),
    "probability": ("probability", "prob"),
    "terminated": ("terminated",),
    "initial": ("initial",),
}
RESERVED = {spelling: column for column, spellings in COLUMNS.items() for spelling in spellings}


def plain(name: str) -> str:
    """The name without letter case, spaces, hyphens and underscores."""
    return re.sub(r"[\s_-]+", "", name.casefold())


def escaped(text: str) -> str:
    return "'" + text if re.match(r"'*\s*[-+=@]", text) else text


def unescaped(text: str) -> str:
    return text[1:] if text[:1] == "'" and re.match(r"'+\s*[-+=@]", text) else text
