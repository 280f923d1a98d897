"""Checked options for models and runs: one declaration serves Python, model strings and TOML."""

from typing import Annotated, TypeVar, cast, dataclass_transform

from pydantic import ConfigDict, Field, ValidationError
from pydantic.dataclasses import dataclass

from .errors import InputError

Count = Annotated[int, Field(ge=1, le=10**9)]
Natural = Annotated[int, Field(ge=0, le=10**9)]
Positive = Annotated[float, Field(gt=0)]
NonNegative = Annotated[float, Field(ge=0)]
Share = Annotated[float, Field(ge=0, le=1)]

_CONFIG = ConfigDict(extra="forbid", allow_inf_nan=False, arbitrary_types_allowed=True, defer_build=True)
_Class = TypeVar("_Class", bound=type)


@dataclass_transform(kw_only_default=True, eq_default=False)
def options(cls: _Class) -> _Class:
    """Make the annotated attributes of `cls` its keyword options, converted and checked on construction."""
    return cast(_Class, dataclass(cls, config=_CONFIG, kw_only=True, eq=False))


def explain(error: ValidationError, owner: str) -> InputError:
    """Restate pydantic's first complaint about the options of `owner`."""
    first = error.errors()[0]
    message = first["msg"].removeprefix("Value error, ").rstrip(".")
    if not first["loc"]:
        return InputError(f"{owner}: {message}.")
    if first["type"].startswith("missing"):
        return InputError(f"{owner}: the option '{first['loc'][0]}' is required.")
    return InputError(f"{owner}: {first['loc'][0]}={first['input']!r} is not valid. {message}.")
