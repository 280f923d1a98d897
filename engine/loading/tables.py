"""Reads a file or a DataFrame into a Table whose errors can name the file and the row."""

import csv
import os
import re
import unicodedata
from collections.abc import Iterable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TypeAlias

import numpy as np
import pandas as pd
import pyarrow as pa

from ..arrays import Bools
from ..errors import InputError, some
from .delimited import read_delimited

Source: TypeAlias = str | os.PathLike[str] | pd.DataFrame | pd.Series

DATE_HEADERS = ("date", "datetime", "timestamp", "tradedate", "day", "time")
ASSET_HEADERS = ("ticker", "symbol", "asset", "stock", "security", "instrument", "permno", "ric", "isin", "code", "id")
#: How the header of a column without one begins.
UNNAMED = "Unnamed: "


def clean_name(name: object) -> str:
    """A name in Unicode's plain form, with single spaces and no invisible characters. 7.0 gives '7'."""
    text = unicodedata.normalize("NFKC", str(int(name) if isinstance(name, float) and name.is_integer() else name))
    return " ".join(re.sub("[\0\u200b\ufeff]", "", text).split())


def key(header: object) -> str:
    """A header without its letter case, spaces and punctuation: 'Adj. Close' gives 'adjclose'."""
    return re.sub(r"[\W_]+", "", str(header).casefold())


@dataclass(frozen=True)
class Table:
    """A user's table. The index of `frame` is the number that the user knows each row by."""

    frame: pd.DataFrame
    name: str

    def find(self, headers: Iterable[str]) -> str | None:
        """The column under the first of `headers` that is present."""
        columns = {key(column): column for column in reversed(self.frame.columns)}
        return next((columns[header] for header in headers if header in columns), None)

    def need(self, headers: tuple[str, ...]) -> str:
        """As `find`, but its absence is an error."""
        column = self.find(headers)
        if column is None:
            raise InputError(
                f"{self.name} has no '{headers[0]}' column. Its columns are: {some(self.frame.columns)}. "
                f"Rename the right one to '{headers[0]}'."
            )
        return column

    def refuse(self, wrong: Bools | pd.Series, column: str, problem: str) -> None:
        """Raise for the first row marked `wrong`, if there is one."""
        marks = np.asarray(wrong)
        if marks.any():
            at = int(marks.argmax())
            cell = self.frame[column].iloc[at]
            shown = "the empty cell" if pd.isna(cell) is True else repr(str(cell)[:60])
            raise InputError(f"{self.name}, row {self.frame.index[at]}, column '{column}': {shown} {problem}")

    def assign(self, column: str, cells: object) -> "Table":
        """The table with `cells` in `column`."""
        return replace(self, frame=self.frame.assign(**{column: cells}))

    def where(self, keep: Bools | pd.Series) -> "Table":
        """The rows marked `keep`."""
        return self if np.all(keep) else replace(self, frame=self.frame[np.asarray(keep)])


def read_table(source: Source, what: str, text_headers: tuple[str, ...]) -> Table:
    """Read `source` without its empty rows. Columns under `text_headers` stay text, so '007' keeps its zeros."""
    if isinstance(source, pd.DataFrame | pd.Series):
        return _from_frame(pd.DataFrame(source), f"The {what} table")
    if not isinstance(source, str | os.PathLike):
        raise InputError(f"Give the {what} as a file path or a DataFrame, not as {type(source).__name__}.")
    path = Path(source).expanduser()
    if not path.is_file():
        raise InputError(f"There is no {what} file at {path}. Give the path of a CSV or Parquet file.")
    try:
        if path.suffix.lower() in (".parquet", ".pq"):
            return _from_frame(pd.read_parquet(path), str(path))
        return _tidy(read_delimited(path, lambda header: key(header) in text_headers), str(path))
    except InputError:
        raise
    except UnicodeDecodeError:
        raise InputError(f"{path} is not UTF-8 text. Save it as 'CSV UTF-8' or as Parquet.") from None
    except (OSError, ValueError, csv.Error, pa.ArrowException) as error:
        raise InputError(f"{path} cannot be read: {str(error).strip()}") from None


def _from_frame(frame: pd.DataFrame, name: str) -> Table:
    if frame.columns.nlevels > 1:
        raise InputError(f"{name} has {frame.columns.nlevels} rows of headers. Select one, as in frame['Close'].")
    if not (pd.api.types.is_integer_dtype(frame.index) and frame.index.name is None):
        levels = [level for level in frame.index.names if level is None or level not in frame.columns]
        frame = frame.reset_index(drop=not levels, allow_duplicates=True)
    return _tidy(frame.set_axis(pd.RangeIndex(1, len(frame) + 1)), name)


def _tidy(frame: pd.DataFrame, name: str) -> Table:
    """With clean, distinct headers, and without empty rows and nameless empty columns."""
    headers = pd.Index([clean_name(header) or f"{UNNAMED}{at}" for at, header in enumerate(frame.columns)], object)
    if headers.has_duplicates:
        raise InputError(f"{name} has two columns named {some(headers[headers.duplicated()])}. Keep one.")
    frame = frame.set_axis(headers, axis=1)
    if unused := [header for header in headers if header.startswith(UNNAMED) and frame[header].isna().all()]:
        frame = frame.drop(columns=unused)
    if frame.size and frame.iloc[:, 0].hasnans:
        frame = frame.dropna(how="all")
    if frame.empty:
        raise InputError(f"{name} has no rows of data.")
    return Table(frame, name)
