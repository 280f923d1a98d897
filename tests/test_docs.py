"""The manual's snippets run, and its links and its list of settings are whole."""

import inspect
import re
import shlex
import sys
from pathlib import Path

import pytest
from markets import ragged_prices

import riskwalk as rw
from riskwalk.cli import main

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text(encoding="utf-8"), re.MULTILINE | re.DOTALL)


@pytest.fixture
def command(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", list(sys.path))
    ragged_prices().to_csv("prices.csv")

    def run(line):
        monkeypatch.setattr(sys, "argv", shlex.split(line))
        with pytest.raises(SystemExit) as stopped:
            main()
        return stopped.value.code

    return run


@pytest.mark.parametrize("name", ["README.md", "docs/quick-start.md", "docs/plugins.md", "docs/risk.md"])
def test_python_snippets_run(name, command, capsys):
    scope = {"__name__": "__main__"}
    for block in blocks(ROOT / name, "python"):
        exec(block, scope)
    assert capsys.readouterr().out


def test_the_quick_starts_commands_run(command):
    (lines,) = blocks(ROOT / "docs/quick-start.md", "console")
    assert [command(line) for line in lines.splitlines()] == [0, 0, 0]
    assert Path("first-run/report.xlsx").exists()


def test_the_example_config_runs(command):
    Path("run.toml").write_text(*blocks(ROOT / "docs/settings.md", "toml"))
    assert command("riskwalk run run.toml") == 0
    assert len(rw.open_run("monthly").summary) == 2 * 3


def test_every_setting_is_in_the_reference():
    text = (ROOT / "docs/settings.md").read_text(encoding="utf-8")
    assert [name for name in inspect.signature(rw.backtest).parameters if f"`{name}`" not in text] == ["market"]


def test_links_lead_somewhere_and_the_readme_lists_every_page():
    targets = {page: re.findall(r"\]\((?!https?:|#)([^)#]+)", page.read_text(encoding="utf-8")) for page in PAGES}
    assert [(page.name, link) for page in PAGES for link in targets[page] if not (page.parent / link).exists()] == []
    assert {f"docs/{page.name}" for page in PAGES[1:]} <= set(targets[PAGES[0]])
