"""The page as a reader uses it. After each test, `browser` checks that it fetched and logged nothing."""

import re
from functools import cache
from pathlib import Path
from xml.etree import ElementTree

import pytest
from selenium.webdriver import ActionChains, Keys

import framepace
from framepace import plots
from framepace.fitting import wording
from framepace.fitting.wording import ms_text, rate_text
from framepace.report.findings import findings_of
from framepace.report.page import page

PHONE = {"width": 375, "height": 720}


@pytest.fixture(scope="session")
def report(request, tmp_path_factory):
    """Gives the page of a result, by the name of its fixture."""

    @cache
    def written(name):
        result, path = request.getfixturevalue(name), tmp_path_factory.mktemp(name) / "report.html"
        found = findings_of(result.fit, result.tree, None, Path("result"), getattr(result, "captures", ()))
        path.write_text(page(found), "utf-8")
        return path

    return written


def group_of(fit, **scenario):
    return next(group for group in fit.by_scenario() if group[0].scenario == scenario)


def line_of(browser, chart, name=None):
    browser.chart(chart)
    lines = browser.run(
        "return document.getElementById(arguments[0]).data.filter((each) => each.text && each.line)", chart
    )
    return next(each for each in lines if name in (None, each.get("name")))


def test_choices_outlive_links_other_choices_and_reloading(browser, report, wide):
    browser.open(report("wide"))
    choices = {"policy": "fixed", "at.period": "2", "at.render_thread": "false", "at.throttle": "deadline"}
    for name, value in {**choices, "at.jitter": "0.2"}.items():
        browser.pick(name, value)

    def shows(jitter):
        best = group_of(wide.fit, jitter=jitter, throttle="deadline")[0]
        browser.until(lambda: browser.texts("#answer pre") == [wording.calls(best)])
        assert browser.picked().items() >= {**choices, "at.jitter": str(jitter)}.items()
        assert ms_text(best.sensitivity[-1].latency_mean_us) in browser.texts("#checks")[0]
        cells = wide.tree["fixed"]["latency_mean_us"].isel(render_thread=1)
        cells = cells.sel(period=2, jitter=jitter, throttle="deadline")
        assert line_of(browser, "curve-latency_mean_us")["y"] == pytest.approx(cells.values / 1000)

    shows(0.2)
    browser.pick("at.jitter", "0.05")
    shows(0.05)
    browser.in_view('a[href="#assumptions"]').click()
    assert 0 <= browser.run("return document.getElementById('assumptions').getBoundingClientRect().top") < 100
    browser.check()
    browser.driver.get("about:blank")
    browser.driver.back()
    shows(0.05)
    browser.driver.back()
    browser.driver.back()
    shows(0.2)


def test_a_double_click_restores_the_axes_that_are_now_chosen(browser, report):
    browser.open(report("wide"), "policy=fixed")
    browser.chart("heat-map")
    browser.pick("x", "jitter")
    browser.chart("heat-map")

    def x_range():
        return browser.run("return document.getElementById('heat-map').layout.xaxis.range")

    whole, area = x_range(), browser.in_view("#heat-map .nsewdrag")
    assert whole == pytest.approx([0.025, 0.225])
    ActionChains(browser.driver, 0).click_and_hold(area).move_by_offset(40, 30).move_by_offset(
        40, 30
    ).release().perform()
    browser.until(lambda: x_range() != whole)
    # A busy machine can space two real clicks too far apart.
    browser.run("document.getElementById('heat-map')._context.doubleClickDelay = 60000")
    ActionChains(browser.driver, 0).move_to_element(
        browser.find("#heat-map .nsewdrag")
    ).double_click().perform()
    browser.until(lambda: x_range() == whole)


def test_the_frontier_is_the_figures_and_the_target_moves_along_it(browser, report, line):
    browser.open(report("line"))
    drawn = plots.frontier(line.tree, fit=line.fit).axes[0].lines[0]
    assert line_of(browser, "frontier-latency_mean_us")["y"] == pytest.approx(drawn.get_ydata())
    assert ms_text(line.fit.best.latency_mean_us) in browser.texts("#at-target")[0]

    browser.in_view("#target").send_keys(Keys.END)
    assert browser.texts("#target-text") == ["50 %"] and "target=0.5" in browser.driver.current_url
    cells = line.tree["fixed"]
    least_us = float(
        cells["latency_mean_us"].where((cells["miss_rate_high"] <= 0.5) & (cells["late_rate"] < 0.4)).min()
    )
    assert least_us < line.fit.best.latency_mean_us and ms_text(least_us) in browser.texts("#at-target")[0]
    browser.in_view("#target-reset").click()
    assert browser.texts("#target-text") == ["2 %"]

    browser.chart("curve-latency_mean_us")
    faster = int(cells["latency_mean_us"].values.argmin())
    point = browser.in_view(f"#curve-latency_mean_us .point:nth-child({faster + 1})")
    ActionChains(browser.driver, 0).move_to_element(point).perform()
    hover = browser.until(lambda: " ".join(browser.texts("#curve-latency_mean_us .hovertext .line")))
    assert "Less latency than the recommendation, but the upper limit of its miss rate is over" in hover


def test_a_chart_is_saved_as_svg_and_the_code_is_copied(browser, report, line):
    browser.open(report("line"))
    browser.chart("timeline-chart")
    browser.in_view("figure:has(#timeline-chart) button").click()
    saved = browser.downloads / "timeline-chart.svg"
    browser.until(lambda: saved.exists() and saved.read_bytes().endswith(b"</svg>"))
    assert "GPU direct" in "".join(ElementTree.parse(saved).getroot().itertext())

    browser.in_view("#answer .copy").click()
    browser.until(lambda: browser.texts("#answer .copy") != ["Copy"])
    browser.run("document.body.prepend(document.createElement('textarea'))")
    (box := browser.in_view("textarea")).send_keys(Keys.CONTROL, "v")
    assert box.get_property("value") == wording.calls(line.fit.best)


def test_on_a_phone_the_answer_comes_first_and_all_text_can_be_read(browser, report, levels):
    browser.open(report("levels"), **PHONE)
    best = levels.fit.best
    assert browser.texts("h1")[0].split() == wording.headline(best, 0.01).split()
    assert (
        browser.run("return document.querySelector('.lead').getBoundingClientRect().bottom") < PHONE["height"]
    )
    assert f"Held out{rate_text(best.holdout.miss_rate)}" in browser.texts(".tiles")[0]
    assert "Missed, held out" in browser.texts("#policies th")
    assert browser.texts("#captures td:first-child") == ["cave.csv", "the city & co.csv"]
    assert "702" in browser.texts("#misses td")
    browser.draw_all()
    sizes = browser.run(
        "return [...document.querySelectorAll('.chart text')]"
        ".map((each) => parseFloat(getComputedStyle(each).fontSize))"
    )
    assert min(sizes) >= 11
    assert browser.run("return getComputedStyle(document.querySelector('pre')).whiteSpace") == "pre"
    browser.pick("capture", "cave.csv")
    assert browser.texts("#capture h3") == ["Capture: cave.csv"]
    assert levels.folder.name not in report("levels").read_text("utf-8")


def test_names_stay_text_and_any_axis_can_be_chosen(browser, report, wide):
    awkward = list(wide.tree.children)[1]
    browser.open(
        report("wide"),
        "x=throttle&y=render_thread&along=throttle&map=latency_mean_us&at.jitter=9&target=x",
        **PHONE,
    )
    browser.draw_all()
    assert awkward in browser.texts("#policies b") and awkward in browser.texts("#frontiers .legendtext")
    assert browser.texts("#heat-map g.xtick") == ["deadline", "in_flight"]
    browser.pick("policy", awkward)
    assert browser.texts("img") == [] and browser.picked()["policy"] == awkward


@pytest.mark.parametrize(
    ("name", "verdict", "words"),
    [
        ("overloaded", "Frame rate not held", "cannot hold 60 fps"),
        ("hanging", "GPU hangs", "Hang rate"),
        ("scaling", ": met", "Latency against pixels"),
        ("variable_refresh", ": met", "Fixed display"),
    ],
)
def test_each_kind_of_result_says_what_it_is(browser, report, name, verdict, words):
    browser.open(report(name), **PHONE)
    browser.draw_all()
    assert browser.texts(".verdict")[0].endswith(verdict)
    assert words in " ".join(browser.texts("main")[0].split())
    assert ("Vblank" in browser.texts("#timeline .legendtext")) == (name != "variable_refresh")


def test_the_charts_follow_the_dark_theme(browser, report):
    if browser.driver.name != "chrome":
        pytest.skip("only Chromium's driver can change the theme")
    browser.open(report("line"))
    browser.chart("timeline-chart")
    for scheme, paper in (("dark", "#16181c"), ("light", "#ffffff")):
        theme = {"features": [{"name": "prefers-color-scheme", "value": scheme}]}
        browser.driver.execute_cdp_cmd("Emulation.setEmulatedMedia", theme)
        browser.until(
            lambda paper=paper: (
                browser.run("return document.getElementById('timeline-chart').layout.paper_bgcolor") == paper
            )
        )


def test_on_a_laptop_no_code_is_cut_off_and_no_number_leaves_its_unit(browser, report):
    browser.open(report("levels"), width=900)
    assert browser.texts("header span") == ["2 captures"]
    assert browser.run(
        "return arguments[0].scrollWidth <= arguments[0].clientWidth", browser.find("#answer pre")
    )
    assert not re.search(r"\d (%|ms)", " ".join(browser.texts("h1, .lead dd, .note")))


def test_a_game_that_cannot_hold_its_rate_shows_the_rate_that_it_reaches(browser, tmp_path):
    (path := tmp_path / "slow.csv").write_text("cpu_update_ms,gpu_graphics_ms\n" + "3,18\n" * 400)
    fitted = framepace.fit(path, vrr_min_hz=48, period=2, policies=["fixed", "tracking"])
    (path := tmp_path / "report.html").write_text(page(findings_of(fitted, None, None, tmp_path)), "utf-8")
    browser.open(path, **PHONE)
    assert browser.texts("header span") == ["slow.csv, variable refresh"]
    assert "Frame rate55.6 fps" in browser.texts(".tiles")[0]
    assert browser.texts("#policies .aside") == ["fps not held"] * 2
