"""Fills in the page. Jinja escapes every value, so users' names stay text."""

import json
import re
from collections.abc import Sequence
from importlib.resources import files
from typing import NamedTuple

from jinja2 import Environment, PackageLoader, StrictUndefined

from framepace.explaining import wording as explaining
from framepace.fitting import summary, wording
from framepace.plots.colours import policy_looks
from framepace.plots.labels import describe
from framepace.plots.selection import nodes_of
from framepace.report.findings import Findings, captures_of
from framepace.report.page_data import page_data, verdict_text
from framepace.report.reproducing import STUDY_FILE, recipe_of
from framepace.report.sampling import sample_of

_SCRIPTS = ("state.js", "drawing.js", "frontier.js", "sweep.js", "frames.js", "page.js")
_MOST_LISTED = 50


class FigureFiles(NamedTuple):
    title: str
    names: list[str]  # one for each format


def _provenance_rows(found: Findings) -> list[tuple[str, str]]:
    recorded = found.fit.provenance
    keys = [key for key in ("study_digest", "seed", "model_version") if key in recorded]
    rows = [(key.replace("_", " "), str(recorded[key])) for key in keys]
    rows += [
        (f"capture {each.label}", f"{len(each.loads_us):,} frames, SHA-256 of the loads {each.digest}")
        for each in captures_of(found.study)[:_MOST_LISTED]
    ]
    return rows + list(json.loads(recorded.get("software", "{}")).items())


def _with_units(text: str) -> str:
    """No line may break between a number and its unit."""
    return re.sub(r"(?<=\d) (?=%|(?:ms|us|fps)\b)", "\N{NO-BREAK SPACE}", text)


def _subject(found: Findings) -> str:
    """What was fitted, where the scenarios do not say."""
    fit, levels = found.fit, found.group[0].captures
    captures = f"{len(levels)} captures" if levels else fit.capture.name if fit.capture else ""
    is_variable = all(each.variable_refresh for each in fit.recommendations)
    return ", ".join(filter(None, [captures, "variable refresh" * is_variable]))


def page(found: Findings, figure_files: Sequence[FigureFiles] = ()) -> str:
    """report.html, with its styles, scripts and numbers inside it."""
    fit, nodes, own = found.fit, nodes_of(found.tree), files(__package__)
    sample = sample_of(fit, nodes, found.group[0])
    templates = Environment(
        loader=PackageLoader(__package__, "."),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    templates.filters["with_units"] = _with_units
    looks = policy_looks(each.policy for each in fit.recommendations)
    templates.globals.update(
        wording=wording, summary=summary, describe=describe, verdict_text=verdict_text, fit=fit, looks=looks
    )
    scripts = [files("plotly") / "package_data/plotly.min.js", *(own / name for name in _SCRIPTS)]
    return templates.get_template("page.jinja").render(
        found=found,
        subject=_subject(found),
        explaining=explaining,
        data=page_data(found, sample),
        groups=sample.groups,
        scenarios=len(fit.by_scenario()),
        cells=[sum(node["miss_rate"].size for node in each.values()) for each in (sample.nodes, nodes)],
        figure_files=figure_files,
        recipe=recipe_of(fit, bool(nodes)),
        study_file=STUDY_FILE,
        provenance_rows=_provenance_rows(found),
        style=(own / "page.css").read_text("utf-8"),
        scripts=[path.read_text("utf-8") for path in scripts],
    )
