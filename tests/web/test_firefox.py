"""The main flow in a second browser."""

import shutil

import pytest

from tests.web.annotating import labels_of, rows_in, served

webdriver = pytest.importorskip("selenium.webdriver", reason='needs pip install ".[dev]"')
Keys = webdriver.Keys

UNTIL_IDLE = """const done = arguments[0];
(function look() { document.body.ariaBusy === "false" ? done() : setTimeout(look, 5); })();"""


@pytest.fixture
def firefox(monkeypatch):
    if not (shutil.which("firefox") and shutil.which("geckodriver")):
        pytest.skip("needs firefox and geckodriver")
    monkeypatch.setenv("no_proxy", "localhost,127.0.0.1")
    options = webdriver.FirefoxOptions()
    options.add_argument("--headless")
    options.set_preference("network.proxy.type", 0)
    options.set_preference("network.dns.disabled", True)  # so that it reaches the page alone
    with webdriver.Firefox(
        options, webdriver.FirefoxService(shutil.which("geckodriver"))
    ) as driver:
        yield driver


def test_items_are_labelled_changed_and_found(firefox, tickets):
    def press(*keys):
        for key in keys:
            firefox.execute_async_script(UNTIL_IDLE)
            webdriver.ActionChains(firefox, duration=0).send_keys(key).perform()
        firefox.execute_async_script(UNTIL_IDLE)

    with served(tickets, blind=True) as (session, url):
        firefox.get(url)
        press("fBilling > Refund", Keys.ENTER, "csure", Keys.ENTER, Keys.ENTER, "0", "s", "1", "u")
        offer = firefox.find_element("css selector", ".offer")
        webdriver.ActionChains(firefox, duration=0).double_click(offer).perform()
        press("ginvoice copy 0", Keys.ENTER, Keys.DOWN, Keys.SPACE)
        firefox.refresh()
        press(Keys.ENTER)
        refund = ("Billing > Refund",)
        assert labels_of(session) == {0: refund, 1: ("Billing",), 2: None, 3: refund}
    assert rows_in(session.decisions.file)[0]["comment (ignored)"] == "sure"
