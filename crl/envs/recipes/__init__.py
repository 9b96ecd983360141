"""The recommended settings of the built-in tasks, kept as data."""

from pathlib import Path
from typing import Any

from crl.core.settings import read_toml


def read_recipe(task: str, preset: str) -> dict[str, Any]:
    return read_toml(Path(__file__).with_name(f"{task}.toml")).get(preset, {})
