"""Reads a file or a DataFrame into a Table whose errors can name the file and the row."""

import csv
import os
import re
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, replace
from itertools import islice
from pathlib import Path

import numpy as np
import pandas as pd

from ..arrays import Bools
from ..errors import InputError, some

Source = str | os.PathLike[str] | pd.DataFrame | pd.Series

DATE_HEADERS = ("date", "datetime", "timestamp", "tradedate", "day", "time")
ASSET_HEADERS = ("ticker", "symbol", "asset", "stock", "security", "instrument", "permno", "id")
_SEPARATORS = ",;\t|"
_HEAD_LINES = 60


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
            shown = "the empty cell" if pd.isna(cell) else repr(str(cell)[:60])
            raise InputError(f"{self.name}, row {self.frame.index[at]}, column '{column}': {shown} {problem}")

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
        return _from_csv(path, text_headers)
    except InputError:
        raise
    except UnicodeDecodeError:
        raise InputError(f"{path} is not UTF-8 text. Save it as 'CSV UTF-8' or as Parquet.") from None
    except (OSError, ValueError, csv.Error) as error:
        raise InputError(f"{path} cannot be read: {str(error).strip()}") from None


def _from_frame(frame: pd.DataFrame, name: str) -> Table:
    _refuse_repeats(frame.columns, name)
    if not (pd.api.types.is_integer_dtype(frame.index) and frame.index.name is None):
        levels = [level for level in frame.index.names if level is None or level not in frame.columns]
        frame = frame.reset_index(drop=not levels)
    return _without_blanks(frame.rename(columns=str).set_axis(pd.RangeIndex(1, len(frame) + 1)), name)


def _from_csv(path: Path, text_headers: tuple[str, ...]) -> Table:
    with path.open(encoding="utf-8-sig", newline="") as file:
        head = list(islice(file, _HEAD_LINES))
    separator, skip, headers = _find_header(head, text_headers, path)
    _refuse_repeats(pd.Index([header for header in headers if header]), str(path))
    names = [header or f"Unnamed: {at}" for at, header in enumerate(headers)]
    frame = pd.read_csv(
        path,
        sep=separator,
        encoding="utf-8-sig",
        skiprows=skip + 1,
        names=names,
        index_col=False,
        dtype={name: str for at, name in enumerate(names) if at == 0 or key(name) in text_headers},
        keep_default_na=False,
        na_values=[""],
        skip_blank_lines=False,
        skipinitialspace=True,
        low_memory=False,
    )
    unused = [name for name in names if name.startswith("Unnamed: ") and frame[name].isna().all()]
    return _without_blanks(frame.drop(columns=unused).set_axis(frame.index + skip + 2), str(path))


def _find_header(head: list[str], known: tuple[str, ...], path: Path) -> tuple[str, int, list[str]]:
    """The separator, the rows above the header, and the header: the first row as wide as the data."""
    best: tuple[tuple[int, int], str, int, list[str]] | None = None
    for separator in _SEPARATORS:
        rows = [[cell.strip() for cell in row] for row in csv.reader(head, delimiter=separator)]
        filled = [(at, row) for at, row in enumerate(rows) if any(row[1:])]
        if not filled:
            continue
        width, count = Counter(len(row) for _, row in reversed(filled)).most_common(1)[0]
        named = [(at, row) for at, row in filled if any(key(cell) in known for cell in row)]
        wide = [(at, row) for at, row in named or filled if len(row) >= width - 1]
        at, row = max(wide[:3] or filled[:1], key=lambda found: sum(map(bool, found[1])) if named else 0)
        rank = (bool(named) + (len(row) == width), count)
        if best is None or rank > best[0]:
            best = (rank, separator, at, row)
    if best is None:
        raise InputError(f"{path} holds no table: it needs a header and at least two columns.")
    return best[1:]


def _refuse_repeats(columns: pd.Index, name: str) -> None:
    if columns.has_duplicates:
        raise InputError(f"{name} has two columns named {some(columns[columns.duplicated()])}. Keep one.")


def _without_blanks(frame: pd.DataFrame, name: str) -> Table:
    if frame.size and frame.iloc[:, 0].hasnans:
        frame = frame.dropna(how="all")
    if frame.empty:
        raise InputError(f"{name} has no rows of data.")
    return Table(frame, name)
