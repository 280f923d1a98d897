import ast
import tomllib
from pathlib import Path

import pytest

import riskwalk as rw

ROOT = Path(__file__).parent.parent
FOLDERS = ("engine", "forecasters", "strategies", "reports")


def test_every_folder_of_source_is_in_the_wheel():
    listed = tomllib.loads((ROOT / "pyproject.toml").read_text())["tool"]["setuptools"]["packages"]
    found = {path.parent.relative_to(ROOT) for folder in FOLDERS for path in (ROOT / folder).rglob("*.py")}
    assert set(listed) == {
        "riskwalk",
        "riskwalk.auditing",
        "riskwalk.commands",
        *(".".join(("riskwalk", *path.parts)) for path in found),
    }


@pytest.mark.parametrize("folder", FOLDERS)
def test_imports_point_one_way(folder):
    used = set()
    for path in (ROOT / folder).rglob("*.py"):
        package = ("riskwalk", *path.relative_to(ROOT).parent.parts)
        for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
            if isinstance(node, ast.ImportFrom):
                base = package[: len(package) + 1 - node.level] if node.level else ()
                names = [[*base, *filter(None, (node.module or "").split(".")), alias.name] for alias in node.names]
            else:
                names = [[*alias.name.split("."), ""] for alias in node.names] if isinstance(node, ast.Import) else []
            used |= {name[1] for name in names if name[0] == "riskwalk"}
    assert "engine" in used and used <= {"engine", folder}


def test_every_public_name_exists():
    assert [name for name in rw.__all__ if getattr(rw, name).__name__ != name] == []
