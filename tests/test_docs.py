"""The docs' links lead somewhere, and their examples run."""

import re
from pathlib import Path

import pytest
from typer.main import get_command

import framepace
from framepace.cli import app

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", ROOT / "results" / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", (ROOT / page).read_text(encoding="utf-8"), re.DOTALL)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))
def test_links_name_real_files_and_headings(page):
    prose = re.sub(r"```.*?```", "", page.read_text(encoding="utf-8"), flags=re.DOTALL)
    for file, anchor in re.findall(r"]\((?!http)([^)#]*)#?([^)]*)\)", prose):
        target = page.parent / file if file else page
        assert target.exists(), file
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text(encoding="utf-8"), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", each).lower().replace(" ", "-") for each in headings]


def test_the_gpu_example_prints_what_the_page_shows(capsys):
    exec(blocks("docs/gpu.md", "python")[0], {})
    assert capsys.readouterr().out == blocks("docs/gpu.md", "text")[0]


def test_the_study_page_names_every_key():
    page = (ROOT / "docs" / "study-file.md").read_text(encoding="utf-8")
    tables = (framepace.Display, framepace.Frame, framepace.Workload, framepace.Run)
    keys = [
        re.sub(r".+_(jitter|distribution)$", r"STAGE_\1", key) for each in tables for key in each.model_fields
    ]
    assert [key for key in keys if f"`{key}`" not in page] == []


@pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))
def test_the_commands_shown_have_the_options_shown(page):
    commands = get_command(app).commands
    for line in "".join(blocks(page, "(?:console|sh)")).splitlines():
        if found := re.match(r"framepace (\w+)([^#]*)", line):
            known = {name for each in commands[found[1]].params for name in each.opts + each.secondary_opts}
            assert set(re.findall(r" (--?[a-z][\w-]*)", found[2])) <= known, line


@pytest.mark.parametrize("page", ["docs/policies.md", "docs/scaling.md", "docs/study-file.md"])
def test_the_studies_shown_load(page, tmp_path):
    for code in blocks(page, "python"):
        if named := re.match(r"# (\w+\.py)\n", code):
            (tmp_path / named[1]).write_text(code, encoding="utf-8")
    assert blocks(page, "toml")
    for study in blocks(page, "toml"):
        (tmp_path / "study.toml").write_text(study, encoding="utf-8")
        assert framepace.load_study(tmp_path / "study.toml").cells() > 1
