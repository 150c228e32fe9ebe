import json
from pathlib import Path

import numpy as np
import pytest
import xarray as xr
from matplotlib.collections import PolyCollection, QuadMesh
from matplotlib.contour import ContourSet
from matplotlib.figure import Figure

import framepace
from framepace import InputError, plots
from framepace.fitting.trials import Measures
from framepace.plots.colours import policy_looks
from framepace.plots.frontier_points import Frontier, unbeaten
from framepace.plots.scales import RateScale
from framepace.plots.series import envelope
from framepace.report.findings import findings_of
from framepace.report.gallery import named_figures

BY_FRAME = {"latency-distribution", "offset-over-time", "timeline"}


def marked(panel, marker):
    return [
        point for each in panel.lines if each.get_marker() == marker for point in each.get_xydata().tolist()
    ]


def of_type(panel, kind):
    return [each for each in panel.collections if isinstance(each, kind)]


@pytest.mark.parametrize(
    ("study", "names"),
    [
        ("line", {"frontier", "curves-fixed-offset_us"}),
        (
            "wide",
            {
                "frontier",
                "formula",
                "curves-fixed-offset_fraction",
                "heat-map-fixed-offset_fraction-jitter",
                "curves-a-img-src-x-x-margin_us",
                "heat-map-a-img-src-x-x-margin_us-jitter",
            },
        ),
        ("overloaded", {"frontier", "formula", "curves-fixed-offset_us", "heat-map-fixed-offset_us-jitter"}),
        ("hanging", {"curves-fixed-pfp_refill_us"}),
        ("variable_refresh", {"frontier", "curves-fixed-offset_us"}),
        (
            "scaling",
            {
                "frontier",
                "latency-against-pixels",
                "curves-fixed-offset_us",
                "heat-map-fixed-offset_us-pixel_share",
            },
        ),
        ("levels", {"frontier", "worst-episode", "capture-cave-csv", "capture-the-city-co-csv"}),
    ],
)
def test_every_figure_that_applies_is_legible_and_has_data(request, legible, study, names):
    result = request.getfixturevalue(study)
    drawn = dict(named_figures(findings_of(result.fit, result.tree, None, Path("result")), set()))
    assert drawn.keys() == names | BY_FRAME
    for name, figure in drawn.items():
        legible(figure)
        assert all(panel.has_data() for panel in figure.axes), name


def test_curves_show_the_cells_their_limits_and_the_recommendation(line):
    node, best = line.tree["fixed"], line.fit.best
    misses, latencies = plots.curves(line.tree, fit=line.fit).axes
    seen = node["miss_rate"].values > 0
    assert misses.get_yscale() == "log"
    assert misses.lines[0].get_ydata()[seen] == pytest.approx(node["miss_rate"].values[seen])
    assert latencies.lines[0].get_ydata() == pytest.approx(node["latency_mean_us"].values / 1000)
    assert np.isin(node["miss_rate_high"].values[seen], misses.collections[0].get_paths()[0].vertices).all()
    assert marked(latencies, "*") == [[best.settings["offset_us"], best.latency_mean_us / 1000]]
    assert (latencies.get_xlabel(), latencies.get_ylabel()) == ("Origin offset (µs)", "Mean latency (ms)")


def test_cells_with_no_miss_stay_in_view_below_every_rate_seen(line, legible):
    figure = plots.curves(line.tree)
    rates, heights = line.tree["fixed"]["miss_rate"].values, figure.axes[0].lines[0].get_ydata()
    assert (rates == 0).any()
    assert figure.axes[0].get_ylim()[0] < heights[rates == 0].min()
    assert heights[rates == 0].max() < rates[rates > 0].min() / 2
    assert "No miss seen (rate below" in legible(figure)


def test_a_selection_is_drawn_and_stated(wide, legible):
    select = {"period": 2, "throttle": "in_flight", "render_thread": False}
    figure = plots.heat_map(wide.tree, x="offset_fraction", y="jitter", select=select)
    [mesh] = of_type(figure.axes[1], QuadMesh)
    node = wide.tree["fixed"].to_dataset().isel(render_thread=1).sel(period=2, throttle="in_flight")
    assert mesh.get_array().data == pytest.approx(
        node["latency_mean_us"].transpose("jitter", ...).values / 1000
    )
    assert "At period 2, throttle in_flight, render thread false." in legible(figure)


def test_the_contour_runs_between_cells_on_either_side_of_the_target(wide):
    select = {"period": 1, "throttle": "deadline", "render_thread": True}
    panel = plots.heat_map(wide.tree, policy="fixed", select=select, target=0.05).axes[0]
    [contour] = of_type(panel, ContourSet)
    rates = (
        wide.tree["fixed"]["miss_rate"].isel(render_thread=0).sel(period=1, throttle="deadline", jitter=0.1)
    )
    [crossing] = [x for x, y in contour.get_paths()[0].vertices if y == pytest.approx(0.1)]
    fractions = rates["offset_fraction"].values
    assert fractions[rates.values <= 0.05].max() < crossing < fractions[rates.values > 0.05].min()


@pytest.mark.parametrize(("x", "y"), [("throttle", "render_thread"), ("period", "jitter")])
def test_any_dimension_can_be_an_axis(wide, legible, x, y):
    assert x.replace("_", " ") in legible(plots.curves(wide.tree, x=x, hue=y, fit=wide.fit)).lower()
    assert y.replace("_", " ") in legible(plots.heat_map(wide.tree, x=x, y=y, fit=wide.fit)).lower()


def test_long_names_on_an_axis_are_not_cut_off(wide, legible):
    node = wide.tree["fixed"].to_dataset().rename(jitter="capture")
    node["capture"] = [f"WWWW/a very long name for level {number}.csv" for number in range(4)]
    assert "level 3.csv" in legible(plots.heat_map(xr.DataTree(node, name="fixed"), x="capture"))


def test_unfinished_cells_are_shown_as_such(wide, legible):
    tree = wide.tree.map_over_datasets(lambda node: node.where(node["jitter"] < 0.12) if node else node)
    assert "Unfinished: 20 of these 40 cells" in legible(plots.heat_map(tree))
    assert "Unfinished: 40 of these 80 cells" in legible(plots.curves(tree))
    blank = wide.tree.map_over_datasets(lambda node: node * np.nan)
    for figure in (plots.curves, plots.heat_map, plots.frontier):
        assert "No figures here" in legible(figure(blank))


def test_a_hang_gets_a_panel_and_ends_the_timeline(hanging, legible):
    panel = plots.curves(hanging.tree, fit=hanging.fit).axes[-1]
    assert panel.get_ylabel().replace("\n", " ") == "Hang rate (% of devices)"
    assert panel.lines[0].get_xydata().tolist() == [[0, 100], [100, 100], [200, 100], [400, 100]]
    assert "The GPU hung in frame 3." in legible(plots.timeline(hanging.fit))


def test_a_target_out_of_reach_gets_no_star(overloaded):
    panel = plots.curves(overloaded.tree, fit=overloaded.fit).axes[0]
    assert (len(marked(panel, "*")), len(marked(panel, "v"))) == (0, 2)


def test_the_formula_is_drawn_through_the_recommendations(wide, legible):
    select = {"throttle": "deadline"}
    figure = plots.formula(wide.fit, policy="fixed", select=select)
    own = [
        each
        for each in wide.fit.recommendations
        if (each.policy, each.scenario["throttle"]) == ("fixed", "deadline")
    ]
    assert sorted(marked(figure.axes[0], "o")) == [
        [each.scenario["jitter"], each.settings["offset_us"]] for each in own
    ]
    fitted = next(each for each in wide.fit.formulas if (each.policy, each.scenario) == ("fixed", select))
    curve = next(each for each in figure.axes[0].lines if each.get_linestyle() == "-")
    assert curve.get_ydata() == pytest.approx(fitted(curve.get_xdata()))
    assert "offset_us = " in legible(figure)


def test_a_frontier_keeps_only_unbeaten_settings():
    rates, latencies = np.array([0.5, 0.1, 0.2, np.nan, 0.0, 0.0]), np.array([1, 2, 3, 0, 5, 4.0])
    assert unbeaten(rates, latencies).tolist() == [0, 1, 5]


def test_a_policy_keeps_its_colour_and_its_name_stays_text(wide, legible):
    looks = policy_looks(wide.tree.children)
    assert looks["fixed"] == policy_looks(["auto", "fixed"])["fixed"]
    for figure in (plots.frontier(wide.fit), plots.latency_distribution(wide.fit)):
        assert {look.colour for look in looks.values()} == {
            each.get_color() for each in figure.axes[0].lines
        } - {"#1a1a1a"}
        assert r"_\$a^\$ <img src=x> & %{x}" in legible(figure)


def test_misses_and_stages_are_drawn_where_the_trace_has_them(line):
    trace = framepace.trace(line.fit.study, offset_us=5000)
    missed = trace.isel(frame=trace["missed"].values)
    load, offset = plots.offset_over_time(trace).axes
    assert [x for x, _ in marked(load, "X")] == (missed["origin_us"].values / 1e6).tolist() != []
    assert set(offset.lines[0].get_ydata()) == {int(trace["origin_us"][0]) % 16667}

    first = trace.sel(frame=40)
    [panel] = plots.timeline(trace, first_frame=40, frames=2).axes
    zero_us = int(first["origin_us"]) // 16667 * 16667
    bars = [
        (path.vertices[:, 0].min(), path.vertices[:, 0].max())
        for path in of_type(panel, PolyCollection)[1].get_paths()
    ]
    assert tuple((int(first[f"graphics_{edge}_us"]) - zero_us) / 1000 for edge in ("start", "end")) in bars


def test_animation_error_stands_beside_latency_unless_the_result_lacks_it(line):
    latency, animation = plots.frontier(line.tree).axes
    node = line.tree["fixed"]
    cells = set(
        zip(node["latency_mean_us"].values / 1000, node["animation_error_us"].values / 1000, strict=True)
    )
    assert set(zip(latency.lines[0].get_ydata(), animation.lines[0].get_ydata(), strict=True)) < cells
    old = xr.DataTree.from_dict({"fixed": node.to_dataset().drop_vars("animation_error_us")})
    assert [panel.get_ylabel() for panel in plots.frontier(old).axes] == ["Mean latency (ms)"]


def test_a_frontiers_band_never_doubles_back():
    rates, low, high = np.array([[0.1, 0.05, 0.01, 0], [0.01, 0.04, 0.001, 0], [0.11, 0.3, 0.02, 0.003]])
    measures = Measures.of({"miss_rate": rates, "miss_rate_low": low, "miss_rate_high": high})
    scale = RateScale.of(rates, high)
    band_low, band_high = Frontier(measures, 0 * rates, list("abcd")).band(scale)
    assert band_low.tolist() == [0.01, 0.01, 0.001, scale.floor]
    assert band_high.tolist() == [0.3, 0.3, 0.02, scale.floor]


def test_the_trade_of_latency_against_pixels(scaling, line):
    best = scaling.fit.best
    panel = plots.latency_against_pixels(scaling.tree, fit=scaling.fit).axes[0]
    assert marked(panel, "o") == [[100 * best.pixel_share_mean, best.latency_mean_us / 1000]]
    cells = scaling.tree["fixed"]
    least_ms = cells["latency_mean_us"].where(cells["miss_rate_high"] <= 0.02).min("offset_us") / 1000
    drawn = {round(pixels / 100, 1): latency_ms for pixels, latency_ms in panel.lines[0].get_xydata()}
    assert len(drawn) > 1 and drawn == {share: float(least_ms.sel(pixel_share=share)) for share in drawn}

    fewer = best.model_copy(update={"pixel_share_mean": 0.5, "latency_mean_us": 9000.0})
    searched = best.model_copy(update={"pixel_frontier": [fewer, best]})
    panel = plots.latency_against_pixels(scaling.fit.model_copy(update={"recommendations": [searched]})).axes[
        0
    ]
    assert panel.lines[0].get_xydata().tolist() == [[50, 9], *marked(panel, "o")]
    with pytest.raises(InputError, match="--min-pixel-share"):
        plots.latency_against_pixels(line.fit)


def test_each_frames_pixel_share_is_drawn_and_exported(scaling, legible):
    trace = framepace.trace(scaling.fit.study, offset_us=0, pixel_share=0.5)
    assert set(plots.offset_over_time(trace).axes[2].lines[0].get_ydata()) == {50}
    assert ": 50 %" in legible(plots.timeline(trace))
    events = json.loads(plots.chrome_trace(trace))["traceEvents"]
    assert [each["args"]["share"] for each in events if each["name"] == "Pixel share"] == [0.5] * 300


def test_variable_refresh_has_no_vblank_grid_and_a_steady_offset(variable_refresh, legible):
    trace = framepace.trace(variable_refresh.fit.study, offset_us=6000)
    assert trace["late"].any()  # so the intervals have moved
    _, offsets, flips = plots.offset_over_time(trace).axes
    [offset_us] = set(offsets.lines[0].get_ydata())
    assert offset_us == pytest.approx(6000, abs=20)
    assert flips.lines[0].get_ydata()[1:] == pytest.approx(np.diff(trace["flip_us"]) / 1000)
    assert "Vblank" not in legible(plots.timeline(trace)) + plots.chrome_trace(trace)


def test_thinning_keeps_a_spike():
    loads = np.ones(100_000)
    loads[54_321] = 9
    at, _, _, greatest = envelope(np.arange(len(loads)), loads)
    assert len(at) < 1000 and greatest.max() == 9


def test_capture_overview(tmp_path, legible):
    path = tmp_path / "$level_1$ 名.csv"
    path.write_text(
        "cpu_update_ms,gpu_graphics_ms\n" + "".join(f"{2 + n % 3},{6 + n % 7}\n" for n in range(300))
    )
    figure = plots.capture_overview(path)
    assert figure.axes[0].lines[1].get_ydata()[:8].tolist() == [6, 7, 8, 9, 10, 11, 12, 6]
    assert "300 frames kept" in legible(figure)


def test_each_figure_can_go_into_the_callers_axes(wide):
    figure = Figure()
    results = {plots.curves: wide.tree, plots.heat_map: wide.tree, plots.frontier: wide.tree}
    results |= dict.fromkeys(
        [plots.formula, plots.latency_distribution, plots.offset_over_time, plots.timeline], wide.fit
    )
    for panel, (draw, result) in zip(figure.subplots(len(results)), results.items(), strict=True):
        assert draw(result, panel) is figure
        assert panel.has_data() and panel.get_xlabel()


@pytest.mark.parametrize(("suffix", "start"), [("png", b"\x89PNG"), ("svg", b"<?xml"), ("pdf", b"%PDF")])
def test_saving_is_repeatable(line, tmp_path, suffix, start):
    first, second = (
        plots.save(plots.frontier(line.fit), tmp_path / f"{name}.{suffix}").read_bytes() for name in "ab"
    )
    assert first.startswith(start) and first == second
    assert b"/Type3" not in first


@pytest.mark.parametrize(
    ("draw", "message"),
    [
        (lambda result: plots.curves(result.tree, x="jiter"), "Did you mean 'jitter'"),
        (lambda result: plots.curves(result.tree, policy="fxed"), "Did you mean 'fixed'"),
        (lambda result: plots.curves(result.tree, variables="latency"), "no variable 'latency'"),
        (lambda result: plots.curves(result.tree, select={"jitter": 0.11}), "nearest is 0.1"),
        (lambda result: plots.heat_map(result.tree, x="jitter", y="jitter"), "given twice"),
        (lambda result: plots.frontier(result.tree, select={"jiter": 0.1}), "not swept"),
        (lambda result: plots.timeline(result.fit, select={"jitter": 0.3}), "never takes the value 0.3"),
        (lambda result: plots.timeline(result.fit, first_frame=5), "holds frames 20 to 319"),
        (lambda result: plots.formula(result.tree), "needs a fit"),
        (lambda result: plots.curves(result.fit), "needs a sweep"),
    ],
)
def test_mistakes_are_named(wide, draw, message):
    with pytest.raises(InputError, match=message):
        draw(wide)
