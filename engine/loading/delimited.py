"""Reads a delimited text file: finds its separator and its header, and leaves the cells to pyarrow."""

import csv
import io
import re
from collections import Counter
from collections.abc import Callable
from itertools import islice
from pathlib import Path
from typing import NamedTuple, TextIO

import pandas as pd
import pyarrow as pa
import pyarrow.csv

from ..errors import InputError

#: What a cell holds in place of a missing value, in lower case.
MISSING = ("", "-", "--", ".", "na", "n/a", "#n/a", "#n/a n/a", "<na>", "nan", "nat", "null", "none")
_SEPARATORS = ",;\t|"
_HEAD_LINES = 60
_NUMBER_WITH_COMMA = re.compile(r"\W*\d[\d.,'\s]*,\d[\d.]*\W*")


class _Layout(NamedTuple):
    separator: str
    above: int
    headers: list[str]
    rows: list[list[str]]


def read_delimited(path: Path, is_text: Callable[[str], bool]) -> pd.DataFrame:
    """The rows under the header, indexed by their number in a spreadsheet. An empty cell is NaN.

    The first column and those whose header `is_text` stay text. So does every column if a number near the
    top has a comma, since 1.250 may then be a thousand and more.
    """
    with _text(path) as file:
        head = list(islice(file, _HEAD_LINES))
    layout = _find_layout(head, is_text, path)
    cells = [cell for row in layout.rows for cell in row]
    commas = any(map(_NUMBER_WITH_COMMA.fullmatch, cells))
    text = [at == 0 or commas or is_text(header) for at, header in enumerate(layout.headers)]
    frame = None
    if not any(f'{layout.separator} "' in line for line in head) and not any("\n" in cell for cell in cells):
        frame = _parse_plain(path, layout, text)
    if frame is None:
        frame = _parse(_squared(path, layout), ",", 0, text)
    first = layout.above + 2
    return frame.set_axis(layout.headers, axis=1).set_axis(pd.RangeIndex(first, first + len(frame)))


def _text(path: Path) -> TextIO:
    return io.TextIOWrapper(pa.input_stream(path), encoding="utf-8-sig", newline="")


def _find_layout(head: list[str], is_known: Callable[[str], bool], path: Path) -> _Layout:
    """The header is the first row as wide as the data, or the fullest of the first that have a known name."""
    found = []
    for separator in _SEPARATORS:
        rows = list(csv.reader(head, delimiter=separator, skipinitialspace=True))
        filled = [(at, row) for at, row in enumerate(rows) if "".join(row[1:]).strip()]
        if not filled:
            continue
        width, count = Counter(len(row) for _, row in reversed(filled)).most_common(1)[0]
        named = [(at, row) for at, row in filled if any(map(is_known, row))]
        wide = [(at, row) for at, row in named or filled if len(row) >= width - 1]
        at, row = max(wide[:3] or filled[:1], key=lambda entry: sum(map(bool, entry[1])) if named else 0)
        found.append(((bool(named), len(row) == width, count), _Layout(separator, at, row, rows)))
    if not found:
        raise InputError(f"{path} holds no table: it needs a header and at least two columns.")
    return max(found, key=lambda entry: entry[0])[1]


def _parse_plain(path: Path, layout: _Layout, text: list[bool]) -> pd.DataFrame | None:
    """The table, if each line is one full row. A cell with a line break may come from a stray quote."""
    try:
        frame = _parse(path, layout.separator, layout.above + 1, text)
    except pa.ArrowInvalid:
        return None
    words = [column.cat.categories for _, column in frame.select_dtypes("category").items()]
    sound = all(kind.inferred_type != "bytes" and not kind.astype(str).str.contains("[\r\n]").any() for kind in words)
    return frame if sound else None


def _parse(source: Path | pa.Buffer, separator: str, skip: int, text: list[bool]) -> pd.DataFrame:
    names = [str(at) for at in range(len(text))]
    words = pa.dictionary(pa.int32(), pa.string())
    table = pyarrow.csv.read_csv(
        source,
        pyarrow.csv.ReadOptions(column_names=names, skip_rows=skip, block_size=1 << 22),
        pyarrow.csv.ParseOptions(delimiter=separator, newlines_in_values=True, ignore_empty_lines=False),
        pyarrow.csv.ConvertOptions(
            column_types={name: words for name, is_text in zip(names, text, strict=True) if is_text},
            null_values=[*MISSING, *(mark.upper() for mark in MISSING)],
            true_values=[],
            false_values=[],
        ),
    )
    frame = table.to_pandas(strings_to_categorical=True, split_blocks=True)
    for name, column in frame.select_dtypes("category").items():
        if blanks := [word for word in column.cat.categories.tolist() if not word.strip()]:
            frame[name] = column.cat.remove_categories(blanks)
    return frame


def _squared(path: Path, layout: _Layout) -> pa.Buffer:
    """The rows under the header as strict CSV, with short rows filled out. Any doubt about a row is an error."""
    width, number, lengths = len(layout.headers), layout.above + 1, []
    out = io.StringIO()
    writer = csv.writer(out)
    with _text(path) as file:
        content = file.read()
    rows = csv.reader(io.StringIO(content, newline=""), delimiter=layout.separator, skipinitialspace=True, strict=True)
    try:
        for row in islice(rows, number, None):
            number += 1
            if "".join(row[width:]).strip():
                raise InputError(
                    f"{path}, row {number} has {len(row)} cells, but the header has {width}. "
                    f"Name every column, and put quotes around a cell that holds {layout.separator!r}."
                )
            writer.writerow(row[:width] + [""] * (width - len(row)))
            lengths.append(len(row))
    except csv.Error as error:
        raise InputError(
            f'{path}, row {number + 1} cannot be read ({error}). Close each quote, and write one inside a cell as "".'
        ) from None
    if len(lengths) > 1 and 1 < lengths[-1] < width <= min(lengths[:-1]) and not content.endswith(("\r", "\n")):
        raise InputError(f"{path} ends in the middle of row {number}. Fetch the file again, or remove that row.")
    sink = pa.BufferOutputStream()
    sink.write((out.getvalue() or "\n").encode())
    return sink.getvalue()
