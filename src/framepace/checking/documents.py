"""A check as a Markdown summary and as JUnit XML, for CI systems to show."""

import re
from os import PathLike
from pathlib import Path
from xml.etree import ElementTree

from framepace.checking import wording
from framepace.checking.results import Check
from framepace.sweeps.base.errors import InputError
from framepace.sweeps.base.files import FileKind, check_output, write_file
from framepace.sweeps.base.terminal import printable

SUMMARY = FileKind("a check's summary", rb"## framepace check")
JUNIT = FileKind("a check's JUnit file", rb'<\?xml[^>]*>\s*<testsuites name="framepace check"')
# What Markdown, HTML, mathematics or a bare link could begin with. An underscore within a word is plain.
_MARKUP = re.compile(r"[\\`*\[\]<>|&~$@#!]|(?<![^\W_])_|_(?![^\W_])|:(?=\S)|(?<=www)\.", re.IGNORECASE)


def _plain(text: str) -> str:
    return _MARKUP.sub(lambda found: f"&#{ord(found[0])};", printable(text))


def _table(rows: list[list[str]]) -> str:
    header, *body = ([_plain(cell) for cell in row] for row in rows)
    return "\n".join(f"| {' | '.join(row)} |" for row in (header, ["---"] * len(header), *body))


def _bullets(sentences: list[str]) -> str:
    # A name such as "1. Docks" or "- old" would otherwise open a list of its own.
    return "\n".join("- " + re.sub(r"^\s*(\d*)([-+.)])(?=\s)", r"\1\\\2", _plain(each)) for each in sentences)


def markdown_of(checked: Check) -> str:
    parts = [
        "## framepace check",
        f"**{_plain(wording.headline(checked))}**",
        _plain(wording.latency_warning(checked, checked.captures).replace("`", "")),
        _plain(wording.setting_line(checked)),
        _table(wording.capture_rows(checked)),
        _bullets(wording.findings(checked)),
        wording.next_step(checked),
        f"### Against the older build\n\n{_table(wording.change_rows(checked))}" * bool(checked.against),
        f"### Notes\n\n{_bullets(checked.notes)}" * bool(checked.notes),
    ]
    return "\n\n".join(filter(None, parts)) + "\n"


def junit_of(checked: Check) -> str:
    """A test for each capture. One too short to tell is skipped, and all together count only if they fail."""
    rows = list(checked.captures)
    if checked.together and not checked.passed and all(each.passed for each in rows):
        rows.append(checked.together)
    totals = {
        "name": "framepace check",
        "tests": str(len(rows)),
        "failures": str(sum(not each.passed for each in rows)),
        "errors": "0",
    }
    root = ElementTree.Element("testsuites", totals)
    suite = ElementTree.SubElement(
        root, "testsuite", totals, skipped=str(sum(each.too_short for each in rows))
    )
    for each in rows:
        case = ElementTree.SubElement(
            suite, "testcase", classname="framepace.check", name=printable(each.name), time="0"
        )
        finding = printable(wording.finding(checked, each))
        if not each.passed:
            ElementTree.SubElement(case, "failure", message=finding, type=each.deciding_rate).text = finding
        elif each.too_short:
            ElementTree.SubElement(case, "skipped", message=finding)
        warning = wording.latency_warning(checked, [each])
        ElementTree.SubElement(case, "system-out").text = f"{finding} {warning}".strip()
    ElementTree.SubElement(suite, "system-out").text = str(checked)
    ElementTree.indent(root)
    return f'<?xml version="1.0" encoding="UTF-8"?>\n{ElementTree.tostring(root, "unicode")}\n'


def write_documents(
    checked: Check, markdown: str | PathLike[str] | None, junit: str | PathLike[str] | None
) -> None:
    """Writes those that have a path, or neither if one is refused."""
    if (
        markdown
        and junit
        and str(Path(markdown).resolve()).casefold() == str(Path(junit).resolve()).casefold()
    ):
        raise InputError(f"{junit} is named twice; give --markdown and --junit a file each")
    wanted = [(markdown, SUMMARY, markdown_of), (junit, JUNIT, junit_of)]
    outputs = [(Path(path), kind, text_of) for path, kind, text_of in wanted if path]
    for path, kind, _ in outputs:
        check_output(path, kind)
    for path, kind, text_of in outputs:
        write_file(path, text_of(checked), kind)
