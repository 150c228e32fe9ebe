"""Recommended settings along a scenario's parameter, with their fitted formulas."""

from collections.abc import Sequence
from itertools import product

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from framepace.fitting import Fit, Formula, Recommendation
from framepace.fitting.formulas import setting_of
from framepace.fitting.wording import formula_expression, rate_text
from framepace.plots.colours import FAINT, LineStyle, Look, policy_looks, tint
from framepace.plots.labels import axis_label, capitalised, describe, in_sentence, shorten
from framepace.plots.scales import Ruler
from framepace.plots.selection import Values
from framepace.plots.sources import Folder, agree, check_scenario_keys, fit_of, of_policy, scenario_of
from framepace.plots.subplots import Panels, Subplots, axes_given
from framepace.sweeps.base.errors import InputError

LATENCY, ANIMATION_ERROR = OUTCOMES = "latency_mean_us", "animation_error_us"
_MOST_COLUMNS, _MOST_WRITTEN = 4, 8
_TYPESET = {" * ": " ", "-": "\N{MINUS SIGN}", "^2": "²", "^3": "³"}


def scenario_values(fit: Fit) -> dict[str, list[bool | int | float | str]]:
    """The scenario's parameters that vary, the most telling first, with their values in order."""
    values = {
        key: list(dict.fromkeys(each.scenario[key] for each in fit.recommendations))
        for key in fit.best.scenario
    }
    fitted = {each.variable for each in fit.formulas}
    keys = sorted(values, key=lambda key: (key not in fitted, key != "jitter", -len(values[key])))
    return {
        key: values[key] if isinstance(values[key][0], str) else sorted(values[key])
        for key in keys
        if len(values[key]) > 1
    }


def trend_names(shown: Sequence[Recommendation]) -> list[str]:
    """What can be drawn of these recommendations along a scenario's key."""
    settings = {setting_of(each) for each in shown}
    animated = any(each.animation_error_us >= 0 for each in shown)  # a fit of an earlier release has none
    return [*(name for name in ("offset_us", "margin_us") if name in settings), *OUTCOMES[: 1 + animated]]


def height_of(chosen: Recommendation, name: str) -> float:
    return float(getattr(chosen, name)) / 1000 if name in OUTCOMES else float(chosen.settings[name])


def _draw_points(
    subplots: Subplots,
    panel: Axes,
    ruler: Ruler,
    x: str,
    name: str,
    own: Sequence[Recommendation],
    look: Look,
) -> None:
    """One policy's recommendations. A longer period is darker, and a target not met is hollow."""
    periods = sorted({int(each.settings["period"]) for each in own})
    size = 4.5 if len(own) < 40 else 2.5
    if name in OUTCOMES and ruler.numeric:
        joined = sorted((ruler.position(each.scenario[x]), height_of(each, name)) for each in own)
        panel.plot(*zip(*joined, strict=True), color=look.colour, linewidth=0.6, alpha=0.5)
    for period, feasible in product(periods, (True, False)):
        if part := [each for each in own if (each.settings["period"], each.feasible) == (period, feasible)]:
            colour = _period_colour(look, period)
            style = LineStyle(
                color=colour, marker=look.marker, markersize=size, linestyle="", markeredgewidth=0.8
            )
            heights = [height_of(each, name) for each in part]
            across = [ruler.position(each.scenario[x]) for each in part]
            panel.plot(
                across, heights, **(style | LineStyle(markerfacecolor=colour if feasible else "white"))
            )
            subplots.add_to_legend(f"{shorten(own[0].policy)}, period {period}", **style)


def _formula_label(fitted: Formula, facet: Values, others: Sequence[Formula]) -> str:
    """With the settings that tell it from the policy's other formulas."""
    own = [each.settings for each in others if each.policy == fitted.policy]
    telling = {
        key: value for key, value in fitted.settings.items() if any(each.get(key) != value for each in own)
    }
    name = ", ".join(filter(None, [shorten(fitted.policy), describe({**facet, **telling})]))
    expression = formula_expression(fitted)
    for typed, printed in _TYPESET.items():
        expression = expression.replace(typed, printed)
    return f"{name}: {expression} (within {fitted.worst_error_us:.0f} µs)"


def _largest(shown: Sequence[Recommendation], name: str) -> float:
    return max(float(each.settings[name]) for each in shown if setting_of(each) == name)


def _period_colour(look: Look, period: int) -> str:
    return tint(look.colour, -0.6 * (1 - 0.3 ** (period - 1)))


def formula(
    result: Fit | Folder,
    ax: Panels = None,
    *,
    x: str | None = None,
    policy: str | None = None,
    select: Values | None = None,
) -> Figure:
    """The recommended offset or margin against a scenario's key, with its latency and animation error.

    Parameters
    ----------
    result
        A fit over several scenarios, or its folder.
    ax
        Axes to draw in: one for the setting, or one for each kind of setting and then the latency.
    x
        The scenario's key, such as "jitter". By default, the one that formulas were fitted to.
    policy
        Draw only this policy.
    select
        A value for any other key of the scenario.

    Returns
    -------
    matplotlib.figure.Figure
    """
    fit, select = fit_of(result), select or {}
    check_scenario_keys(fit, {**select, **({x: ""} if x else {})})
    values = {key: each for key, each in scenario_values(fit).items() if key not in select}
    if (x := x or next(iter(values), None)) is None or x not in values:
        raise InputError(
            "this figure needs a fit over several values of a scenario's parameter, such as jitter"
        )
    column = next(
        (key for key in values if key != x and len(values[key]) <= _MOST_COLUMNS and ax is None), None
    )
    held = {
        key: value for key, value in scenario_of(fit, select)[0].scenario.items() if key not in (x, column)
    }
    here = [each for each in of_policy(fit.recommendations, policy) if agree(each.scenario, held)]
    shown = [each for each in here if each.settings]
    names = trend_names(shown)[: axes_given(ax)]
    facets = [{column: value} for value in values[column]] if column else [{}]
    policies = list(dict.fromkeys(each.policy for each in shown))
    fitted = [
        each
        for each in fit.formulas
        if each.variable == x
        and each.policy in policies
        and each.setting in names
        and agree(each.scenario, held)
    ]
    looks, ruler = (
        policy_looks(each.policy for each in fit.recommendations),
        Ruler(np.array(values[x]), by_value=bool(fitted)),
    )

    if column:
        subplots = Subplots(ax, len(names), [1] * len(facets), row_in=1.6, shared=True)
    elif len(names) == 4:
        subplots = Subplots(ax, 2, [1, 1], row_in=1.8)
    else:
        subplots = Subplots(ax, 1, [1] * len(names), row_in=2.3)
    for panel, (name, facet) in zip(subplots.panels, product(names, facets), strict=True):
        within = [
            each for each in shown if agree(each.scenario, facet) and name in (*OUTCOMES, setting_of(each))
        ]
        for each_policy in policies:
            if own := [each for each in within if each.policy == each_policy]:
                _draw_points(subplots, panel, ruler, x, name, own, looks[each_policy])
        if not within:
            subplots.say_empty(panel, "No setting to recommend.")
        elif name not in OUTCOMES:
            panel.set_ylim(-0.04 * (top := max(_largest(shown, name), 100)), 1.06 * top)
        ruler.draw_ticks(panel, "x", subplots.room_in(panel)[0])
        across, up = not column or name == names[-1], facet == facets[0]
        subplots.label(
            panel,
            axis_label(x) * across,
            axis_label(name) * up,
            capitalised(describe(facet)) * (name == names[0]),
        )
    if not all(each.feasible for each in shown):
        subplots.add_to_legend(
            "Hollow: target not met or not proven",
            color=FAINT,
            marker="o",
            markersize=4.5,
            markerfacecolor="white",
            linestyle="",
        )
    for panel, (name, facet) in zip(subplots.panels, product(names, facets), strict=True):
        for each in (each for each in fitted if each.setting == name and agree(each.scenario, facet)):
            along = np.linspace(*each.domain, 60)
            colour = _period_colour(looks[each.policy], int(each.settings.get("period", 1)))
            [line] = panel.plot(along, each(along), color=colour, linewidth=1.1, zorder=1.9)
            if len(fitted) <= _MOST_WRITTEN:
                subplots.add_to_legend(_formula_label(each, facet, fitted), line, wide=True)
    return subplots.finish(
        f"Recommended settings against {in_sentence(x)}, "
        f"for a miss rate of {rate_text(fit.target_miss_rate)}",
        f"At {describe(held)}." * bool(held),
        "Curves are fitted formulas; recommendation.json holds their coefficients."
        * (len(fitted) > _MOST_WRITTEN),
        f"Unfinished or hung: {len(here) - len(shown):,} of {len(here):,} points." * (len(shown) < len(here)),
    )
