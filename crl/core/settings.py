"""Validated settings, with one-line errors."""

import tomllib
from collections.abc import Mapping
from pathlib import Path
from typing import Any, TypeVar, get_args

from pydantic import BaseModel, ConfigDict, ValidationError

from crl.core.errors import InputError, unknown


class Settings(BaseModel):
    """The base of every component's settings. A field's docstring is its documentation."""

    model_config = ConfigDict(
        extra="forbid", frozen=True, allow_inf_nan=False, use_attribute_docstrings=True, defer_build=True
    )


S = TypeVar("S", bound=Settings)


def validate(model: type[S], values: Mapping[str, Any], prefix: str = "") -> S:
    """Build the settings, or raise an `InputError` that names the first fault as `prefix + key`."""
    try:
        return model.model_validate(values)
    except ValidationError as error:
        # A mistyped key also shows as a missing one; the typo is the cause.
        fault = min(error.errors(), key=lambda fault: fault["type"] != "extra_forbidden")
    key = prefix + ".".join(map(str, fault["loc"]))
    if fault["type"] == "extra_forbidden":
        raise unknown("setting", key, (prefix + name for name in setting_names(model)))
    if fault["type"] == "missing":
        raise InputError(f"the setting {key!r} is missing")
    key = prefix + ".".join(part for part in map(str, fault["loc"]) if not _is_union_member(part))
    reason = fault["msg"].removeprefix("Value error, ")
    raise InputError(f"{key} = {fault['input']!r}: {reason}" if fault["loc"] else reason)


def _is_union_member(part: str) -> bool:
    """pydantic names the alternative that it tried, as if it were a key."""
    return part in ("float", "int", "str") or part.startswith("constrained-") or "[" in part


def setting_names(model: type[Settings]) -> list[str]:
    """Every key, with dots for nested tables."""
    names = []
    for name, field in model.model_fields.items():
        names.append(name)
        for nested in (field.annotation, *get_args(field.annotation)):
            if isinstance(nested, type) and issubclass(nested, Settings):
                names += [f"{name}.{inner}" for inner in setting_names(nested)]
    return names


def read_toml(path: Path) -> dict[str, Any]:
    try:
        return tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except (OSError, ValueError) as error:
        raise InputError(f"cannot read {path}: {error}") from None
