"""The layouts that come with the toolkit, and layout files, which may build on them."""

import itertools
from pathlib import Path
from typing import Any

from crl.core.errors import InputError, unknown
from crl.core.settings import read_toml, validate
from crl.envs.arena.layout import Layout

FOLDER = Path(__file__).with_name("layouts")
FILES = {
    "goal": "safety-goal.toml",
    "passage": "safety-passage.toml",
    "push": "safety-push.toml",
    "push-box": "push-box.toml",
    "hazard-field": "hazard-field.toml",
}
# Each id's robot, and its table in stock.toml.
STOCK = {
    f"Safety{robot}{family}{level}-v0": (robot.lower(), f"{family}{level}")
    for robot, family, level in itertools.product(
        ("Point", "Car"), ("Goal", "Button", "Push", "Circle"), "012"
    )
}
CAR_BOX = {"radius": 0.125, "keepout": 0.125, "density": 0.0005}  # smaller and lighter than the Point's


def shipped_layout(name: str) -> Layout:
    return validate(Layout, _tables(name))


def read_layout(path: Path) -> Layout:
    tables = read_toml(path)
    try:
        return validate(Layout, _with_base(tables))
    except InputError as error:
        raise InputError(f"{path}: {error}") from None


def _tables(name: str) -> dict[str, Any]:
    if name in FILES:
        return _with_base(read_toml(FOLDER / FILES[name]))
    if name not in STOCK:
        raise unknown("base", name, [*FILES, *STOCK])
    robot, level = STOCK[name]
    tables = read_toml(FOLDER / "stock.toml")[level] | {"robot": robot}
    return overlay(tables, {"box": CAR_BOX}) if robot == "car" and "box" in tables else tables


def _with_base(tables: dict[str, Any]) -> dict[str, Any]:
    return overlay(_tables(str(tables.pop("base"))), tables) if "base" in tables else tables


def overlay(under: dict[str, Any], over: dict[str, Any]) -> dict[str, Any]:
    """The keys of `over` replace those of `under`, table by table, one level deep."""
    tables = (key for key in over if isinstance(over[key], dict) and isinstance(under.get(key), dict))
    return under | over | {key: under[key] | over[key] for key in tables}
