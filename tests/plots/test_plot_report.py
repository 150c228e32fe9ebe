import shutil
from contextlib import contextmanager

import numpy as np
import pytest
import xarray as xr
from playwright.sync_api import sync_playwright

import framepace
from framepace.fitting.wording import ms_text
from framepace.report import write_report
from framepace.report.page import page as page_text

CHROMIUM = next(filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))), None)
QUIET = [
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--disable-quic",
    "--no-first-run",
]


@pytest.fixture(scope="module")
def browser():
    if not CHROMIUM:
        pytest.skip("Chromium is not on PATH")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=CHROMIUM, args=QUIET)


@contextmanager
def opened(browser, report, width=1280):
    """The page, which must raise no error, fetch nothing and never scroll sideways."""
    page, faults = browser.new_page(viewport={"width": width, "height": 720}, offline=True), []
    page.on("console", lambda message: faults.append(message.text) if message.type == "error" else None)
    page.on("pageerror", lambda error: faults.append(error.message))
    page.on(
        "request",
        lambda sent: None if sent.url.startswith(("data:", report.as_uri())) else faults.append(sent.url),
    )
    page.goto(report.as_uri())
    yield page
    assert page.evaluate("document.documentElement.scrollWidth") <= width
    page.close()
    assert faults == []


def page_alone(folder, fit, tree):
    (report := folder / "report.html").write_text(page_text(fit, tree, fit.study, [], ""), "utf-8")
    return report


@pytest.fixture(scope="module")
def report(wide, tmp_path_factory):
    return write_report(tmp_path_factory.mktemp("report"), wide.fit, wide.tree)


@pytest.mark.parametrize("width", [1280, 375])
def test_the_answer_comes_first_and_names_stay_text(browser, report, wide, width):
    with opened(browser, report, width) as page:
        assert page.locator("h2").all_inner_texts() == [
            "Evidence",
            "Sensitivity",
            "Assumptions",
            "Provenance",
        ]
        tiles = page.locator(".tiles").bounding_box()
        assert tiles["y"] + tiles["height"] < 720
        awkward = list(wide.tree.children)[1]
        assert awkward in page.locator("#answer").inner_text()
        assert awkward in page.locator("#frontier .legendtext").all_text_contents()
        assert page.locator("img").count() == 3
        assert all(
            (report.parent / link.get_attribute("href")).is_file()
            for link in page.locator("#provenance a").all()
        )


def test_readers_move_through_scenarios_and_hover_for_values(browser, report, wide):
    with opened(browser, report) as page:
        for menu, value in zip(page.locator("#scenario select").all(), ("0.2", "deadline"), strict=True):
            menu.select_option(value)
        best = next(
            each
            for each in wide.fit.recommendations
            if each.scenario == {"jitter": 0.2, "throttle": "deadline"}
        )
        assert ms_text(best.latency_mean_us) in page.locator(".tiles").inner_text()
        assert ms_text(best.sensitivity[-1].latency_mean_us) in page.locator("#checks").inner_text()

        for label, value in (("Policy", "fixed"), ("Period", "2"), ("Render thread", "false")):
            page.locator("#cut label", has_text=label).last.locator("select").select_option(value)
        cells = (
            wide.tree["fixed"]["latency_mean_us"]
            .isel(render_thread=1)
            .sel(period=2, jitter=0.2, throttle="deadline")
        )
        assert page.evaluate("byId('curve-latency').data[2].y") == pytest.approx(cells.values / 1000)
        page.locator("#curve-latency .point").nth(3).hover(force=True)
        assert ms_text(float(cells[3])) in page.locator("#curve-latency .hovertext").text_content()

        for name in ("#cut", "#map-cut", "#along"):
            menu = page.locator(f"{name} label", has_text="gainst").locator("select")
            menu.select_option(index=menu.locator("option").count() - 1)


@pytest.mark.parametrize(
    ("study", "heading"), [("line", "Use fixed"), ("overloaded", "Best reachable"), ("hanging", "No setting")]
)
def test_the_heading_gives_the_verdict(request, browser, tmp_path, study, heading):
    result = request.getfixturevalue(study)
    with opened(browser, page_alone(tmp_path, result.fit, result.tree), 375) as page:
        assert page.locator("h1").inner_text().startswith(heading)
        assert page.locator("#curve-hang").is_visible() == (study == "hanging")


def test_a_fit_of_a_capture_needs_no_sweep(browser, tmp_path):
    loads = np.random.default_rng(0).lognormal(2, 0.1, 1500)
    (path := tmp_path / "<b>game.csv").write_text(
        "gpu_graphics_ms\n" + "\n".join(f"{each:.3f}" for each in loads)
    )
    study = framepace.Study(workload={"capture": path}, run={"devices": 1, "frames": 1500})
    report = write_report(tmp_path / "out", framepace.fit(study, miss_rate=0.05))
    assert (report.parent / "figures/capture.png").is_file()
    with opened(browser, report) as page:
        assert page.locator("#frontier .point").count() > 2
        assert "Capture: <b>game.csv" in page.locator("#provenance").inner_text()


def test_a_million_cells_and_thousands_of_scenarios_fit_in_ten_megabytes(wide, tmp_path):
    jitters, random = np.linspace(0.05, 0.2, 2000), np.random.default_rng(0)
    coordinates = {"jitter": jitters, "offset_fraction": np.linspace(0, 0.9, 500)}
    cells = (tuple(coordinates), random.random((2000, 500)))
    node = xr.Dataset(dict.fromkeys(wide.tree["fixed"].data_vars, cells), coordinates)
    node["hang_rate"] = 0 * node["hang_rate"]
    model = next(each for each in wide.fit.recommendations if each.policy == "fixed")
    scenarios = ({"jitter": each, "throttle": "deadline"} for each in jitters.tolist())
    fit = wide.fit.model_copy(
        update={"recommendations": [model.model_copy(update={"scenario": each}) for each in scenarios]}
    )
    report = write_report(tmp_path, fit, xr.DataTree.from_dict({"fixed": node}))
    assert report.stat().st_size < 10_000_000
    assert "of 1,000,000 cells" in report.read_text("utf-8")


def test_a_result_without_its_inputs_still_gets_a_report(line, tmp_path):
    line.fit.model_copy(update={"provenance": {}}).save(tmp_path)
    report = write_report(tmp_path, framepace.Fit.load(tmp_path))
    assert "The frame-by-frame figures are left out" in report.read_text("utf-8")
    assert [path.name for path in tmp_path.glob("figures/*.png")] == ["frontier.png"]


def test_no_figure_of_an_earlier_fit_is_left_and_the_users_files_are(line, hanging, tmp_path):
    write_report(tmp_path, hanging.fit, hanging.tree, formats=["svg"])
    (tmp_path / "figures/mine.svg").write_text("mine")
    old_timeline = (tmp_path / "figures/timeline.svg").read_bytes()
    write_report(tmp_path, line.fit)
    assert not list(tmp_path.glob("figures/curves*"))
    assert (tmp_path / "figures/timeline.svg").read_bytes() != old_timeline
    assert (tmp_path / "figures/mine.svg").read_text() == "mine"
