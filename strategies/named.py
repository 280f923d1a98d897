"""Options that hold numbers by name, which a model string writes as name=number;name=number."""

import os
from collections.abc import Mapping
from typing import Annotated, Any

import pandas as pd
from pydantic import BeforeValidator

from ..engine.arrays import Floats, Labels
from ..engine.errors import InputError, some
from ..engine.loading.matching import positions
from ..engine.loading.series import as_number, per_asset
from ..engine.loading.tables import ASSET_HEADERS, read_table

#: The name that stands for all those that are left out.
REST = "*"


def pairs(value: object) -> object:
    """A dict for a Series or for 'name=value;name=value'. Anything else is left as it is."""
    if isinstance(value, pd.Series):
        return value.to_dict()
    if not isinstance(value, str) or as_number(value) is not None:
        return value
    split = [[part.strip() for part in pair.rpartition("=")] for pair in value.split(";") if pair.strip()]
    if not split or not all(name and text for name, _, text in split):
        raise ValueError("Write name=value;name=value")
    found = {name: text for name, _, text in split}
    if len(found) < len(split):
        raise ValueError("Give each name once")
    return found


def _with_rest(value: object) -> object:
    return pairs(value) if as_number(value) is None else {REST: value}


#: Numbers by name. One bare number stands for every name.
Named = Annotated[dict[str, float], BeforeValidator(_with_rest)]


def by_asset(given: Any, what: str, assets: Labels) -> Floats:
    """A number for each of `assets`, from pairs, a dict, a Series, a table or a file. Those left out get zero."""
    if isinstance(given, str) and "=" in given and not os.path.exists(given):
        try:
            given = pairs(given)
        except ValueError as error:
            raise InputError(f"{what}={given!r} is not valid. {error}, or give a file.") from None
    if as_number(given) is not None:
        raise InputError(f"{what} needs a number for each asset. Write name=value;name=value, or give a file.")
    if isinstance(given, Mapping | pd.Series):
        given = pd.DataFrame(list(given.items()), columns=[ASSET_HEADERS[0], what])
    table = read_table(given, what, ASSET_HEADERS)
    key = table.find(ASSET_HEADERS) or table.frame.columns[0]
    if (strangers := positions(table, key, assets, []) < 0).any():
        raise InputError(f"{what} names {some(table.frame[key][strangers])}, without prices. Correct or remove each.")
    return per_asset(given, what, assets, absent=0)
