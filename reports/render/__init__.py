"""Writes a `Document` as HTML, PDF or a workbook."""

from importlib import import_module
from pathlib import Path

from ...engine.errors import InputError
from ...engine.files import replace_file
from ..document import Document

FORMATS = ("html", "pdf", "xlsx")


def format_of(path: Path) -> str:
    """The format that `path` ends in."""
    suffix = path.suffix.lower().removeprefix(".")
    if suffix not in (*FORMATS, "htm"):
        raise InputError(f"{path} names no report format. End it in .html, .pdf or .xlsx.")
    return "html" if suffix == "htm" else suffix


def write(document: Document, path: Path) -> Path:
    """Write `document` in the format that `path` ends in, whole or not at all."""
    content = import_module(f".{format_of(path)}", __name__).render(document)
    replace_file(path, lambda draft: draft.write_bytes(content))
    return path
