"""Chromium and Firefox under Selenium, with nothing to reach but the page's own file."""

import os
import shutil

import pytest
from selenium import webdriver
from selenium.webdriver.common.by import By
from selenium.webdriver.support.select import Select
from selenium.webdriver.support.wait import WebDriverWait

CHROMIUM_FLAGS = [
    "--headless",
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--disable-dev-shm-usage",
    "--host-resolver-rules=MAP * ~NOTFOUND",
]
FIREFOX_PREFERENCES = {
    "app.update.enabled": False,
    "app.normandy.enabled": False,
    "browser.region.network.url": "",
    "browser.safebrowsing.update.enabled": False,
    "datareporting.policy.dataSubmissionEnabled": False,
    "extensions.update.enabled": False,
    "media.gmp-manager.updateEnabled": False,
    "network.captive-portal-service.enabled": False,
    "network.connectivity-service.enabled": False,
    "network.dns.disabled": True,
    "toolkit.telemetry.enabled": False,
}
# Runs before the page's own scripts.
WATCH = """() => {
  window.faults = [];
  addEventListener("error", (event) => faults.push(event.error?.stack ?? event.message));
  addEventListener("unhandledrejection", (event) => faults.push(String(event.reason)));
  addEventListener("securitypolicyviolation", (event) => faults.push(`fetches ${event.blockedURI}`));
  console.error = (...words) => faults.push(words.join(" "));
}"""


def found(*names):
    """Selenium would download a browser or driver that it is not given."""
    return next(filter(None, map(shutil.which, names)), None) or pytest.skip(f"{names[0]} is not on PATH")


def chromium(downloads):
    options = webdriver.ChromeOptions()
    options.binary_location, options.enable_bidi = (
        found("chromium", "chromium-browser", "google-chrome"),
        True,
    )
    for flag in CHROMIUM_FLAGS + ["--no-sandbox"] * (hasattr(os, "geteuid") and os.geteuid() == 0):
        options.add_argument(flag)
    options.add_experimental_option("prefs", {"download.default_directory": str(downloads)})
    return webdriver.Chrome(options, webdriver.ChromeService(found("chromedriver")))


def firefox(downloads):
    options = webdriver.FirefoxOptions()
    options.binary_location, options.enable_bidi = found("firefox", "firefox-esr"), True
    options.add_argument("-headless")
    saving = {"browser.download.folderList": 2, "browser.download.dir": str(downloads)}
    for name, value in (FIREFOX_PREFERENCES | saving).items():
        options.set_preference(name, value)
    return webdriver.Firefox(options, webdriver.FirefoxService(found("geckodriver")))


class Browser:
    def __init__(self, driver, downloads):
        self.driver, self.downloads, self.run = driver, downloads, driver.execute_script
        driver.script.add_preload_script(WATCH)

    def open(self, report, choices="", width=1280, height=720):
        self.driver.get("about:blank")
        viewport = {"width": width, "height": height}
        self.driver.browsing_context.set_viewport(
            context=self.driver.current_window_handle, viewport=viewport
        )
        self.driver.get(f"{report.as_uri()}#{choices}")

    def find(self, selector):
        return self.driver.find_element(By.CSS_SELECTOR, selector)

    def texts(self, selector):
        return self.run(
            "return [...document.querySelectorAll(arguments[0])].map((each) => each.textContent)", selector
        )

    def in_view(self, selector):
        self.run("arguments[0].scrollIntoView({block: 'center'})", element := self.find(selector))
        return element

    def chart(self, name):
        """Scrolls to a chart, which has it drawn."""
        chart = self.in_view(f"#{name}")
        self.until(lambda: chart.get_attribute("aria-busy") == "false")

    def draw_all(self):
        self.run("dispatchEvent(new Event('beforeprint'))")

    def pick(self, name, value):
        Select(self.in_view(f'select[name="{name}"]')).select_by_value(value)

    def picked(self):
        return self.run(
            "return Object.fromEntries([...document.querySelectorAll('select')]"
            ".map((each) => [each.name, each.value]))"
        )

    def until(self, condition):
        return WebDriverWait(self.driver, 30, 0.05).until(lambda _: condition())

    def check(self):
        """The page has raised no error, fetched nothing, and does not scroll sideways."""
        assert (
            self.run(
                "return [...faults, ...performance.getEntriesByType('resource').map((each) => each.name)]"
            )
            == []
        )
        assert self.run("return document.documentElement.scrollWidth <= innerWidth")


@pytest.fixture(scope="session", params=[chromium, firefox], ids=lambda start: start.__name__)
def _started(request, tmp_path_factory):
    with request.param(downloads := tmp_path_factory.mktemp("downloads")) as driver:
        yield Browser(driver, downloads)


@pytest.fixture
def browser(_started):
    yield _started
    _started.check()
