"""Fills in the page. Jinja escapes every value, so users' names stay text."""

import json
from base64 import b64encode
from importlib.resources import files
from typing import Any, NamedTuple

import xarray as xr
from jinja2 import Environment, PackageLoader, StrictUndefined

from framepace.fitting import Fit, wording
from framepace.plots.colours import policy_looks
from framepace.plots.labels import describe, value_text
from framepace.plots.sources import scenario_of
from framepace.report.charts import chart_data, sample_of
from framepace.sweeps.captures.recording import Recording
from framepace.sweeps.study.axes import values_of
from framepace.sweeps.study.gpu.commands import Program
from framepace.sweeps.study.study import Study

_MOST_PICTURE_BYTES, _MOST_LISTED = 800_000, 8


class Picture(NamedTuple):
    title: str
    files: list[str]
    png: bytes  # empty where the page only links to it


def _parameter_text(parameter: Any) -> str:
    if isinstance(parameter, Program):
        return "; ".join(parameter.name(queue, index) for queue, index, _ in parameter)
    values = [getattr(each, "__name__", each) for each in values_of(parameter)]
    if len(values) > _MOST_LISTED:
        return f"{len(values):,} values, from {value_text(values[0])} to {value_text(values[-1])}"
    return ", ".join(map(value_text, values))


def _study_rows(study: Study) -> list[tuple[str, str]]:
    """The keys that the study gives, and those of its run."""
    tables = {name: table for name, table in study if table and name != "policy"}
    tables |= {f"policy.{name}": table for name, table in study.policy.items()}
    rows = []
    for name, table in tables.items():
        given = {
            key: value
            for key, value in table
            if value is not None and (name == "run" or key in {*table.model_fields_set, "fps", "throttle"})
        }
        if name == "gpu":
            given = {
                key: value
                for key, value in table.parameters.items()
                if key in given or isinstance(value, Program)
            }
        rows += [(f"{name}.{key}", _parameter_text(value)) for key, value in given.items()]
    return rows


def _provenance_rows(fit: Fit, tree: xr.DataTree | None, study: Study | None) -> list[tuple[str, str]]:
    recorded: dict[Any, Any] = {**(tree.attrs if tree is not None else {}), **fit.provenance}
    rows = [
        (key.replace("_", " "), str(recorded[key]))
        for key in ("study_digest", "seed", "model_version")
        if key in recorded
    ]
    captures = [each for each in values_of(study and study.workload.capture) if isinstance(each, Recording)]
    rows += [
        (f"capture {each.label}", f"{len(each.loads_us):,} frames, SHA-256 of the loads {each.digest}")
        for each in captures[:_MOST_LISTED]
    ]
    if tree is not None:
        rows.append(("cells swept", f"{sum(node['miss_rate'].size for node in tree.children.values()):,}"))
    return rows + [
        (str(key), str(value)) for key, value in json.loads(recorded.get("software", "{}")).items()
    ]


def _embedded(pictures: list[Picture]) -> list[tuple[str, str]]:
    shown, room = [], _MOST_PICTURE_BYTES
    for picture in pictures:
        if 0 < len(picture.png) <= room:
            room -= len(picture.png)
            shown.append((picture.title, b64encode(picture.png).decode()))
    return shown


def page(
    fit: Fit, tree: xr.DataTree | None, study: Study | None, pictures: list[Picture], omitted: str
) -> str:
    headline = scenario_of(fit, {})[0]
    sample = sample_of(fit, tree, headline)
    data = chart_data(fit, sample)
    data["headline"] = [group[0].scenario for group in sample.groups].index(headline.scenario)
    templates = Environment(
        loader=PackageLoader(__package__, "."),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    templates.policies["json.dumps_kwargs"] = {"separators": (",", ":"), "allow_nan": False}
    templates.globals |= {"wording": wording, "describe": describe, "fit": fit}
    templates.globals["looks"] = policy_looks(each.policy for each in fit.recommendations)
    own = files(__package__)
    swept = sum(node["miss_rate"].size for node in tree.children.values()) if tree is not None else 0
    return templates.get_template("page.jinja").render(
        data=data,
        groups=sample.groups,
        scenarios=len(fit.by_scenario()),
        cells=(sum(node["miss_rate"].size for node in sample.nodes.values()), swept),
        pictures=pictures,
        embedded=_embedded(pictures),
        omitted=omitted,
        study_rows=_study_rows(study) if study else [],
        has_program=bool(study and study.gpu),
        provenance_rows=_provenance_rows(fit, tree, study),
        style=(own / "page.css").read_text("utf-8"),
        scripts=[
            path.read_text("utf-8")
            for path in (files("plotly") / "package_data/plotly.min.js", own / "drawing.js", own / "page.js")
        ],
    )
