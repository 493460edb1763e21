from http.client import HTTPConnection
from urllib.parse import urlsplit

import pytest

from crfrank import InputError
from crfrank.web.server import serving
from crfrank.web.session import open_session

DECISION = '{"row": 0, "labels": ["x"], "comment": "", "seen": null}'


@pytest.fixture
def served(tickets):
    with open_session(tickets, blind=True) as session, serving(session) as address:
        yield session, address


def send(url, body=None, **headers):
    parts = urlsplit(url)
    headers = {"Origin": f"http://{parts.netloc}", "Content-Type": "application/json"} | headers
    connection = HTTPConnection(parts.netloc)
    given = {name: value for name, value in headers.items() if value}
    connection.request("POST" if body else "GET", parts.path, body, given)
    response = connection.getresponse()
    connection.close()
    return response


def test_only_the_page_itself_is_answered(served):
    session, (url, _) = served
    root = f"http://{urlsplit(url).netloc}/"
    assert urlsplit(url).hostname == "127.0.0.1"
    for bad in (root, f"{root}static/page.js", f"{url[:-2]}/", f"{root}%C3%A4/"):
        assert send(bad).status == send(f"{bad}decide", DECISION).status == 403
    for headers in (
        {"Host": "example.org", "Origin": "http://example.org"},
        {"Host": "localhost.example.org", "Origin": "http://localhost.example.org"},
        {"Origin": "http://example.org"},
        {"Origin": "http://127.0.0.1:1"},
        {"Origin": "null"},
    ):
        assert (
            send(url, **headers).status == send(f"{url}decide", DECISION, **headers).status == 403
        )
    assert send(f"{url}decide", DECISION, Origin=None).status == 403
    assert not session.decisions.file.exists()
    assert send(f"{url}decide", DECISION).status == 200
    assert "default-src 'none'" in send(url, Origin=None).headers["Content-Security-Policy"]


def test_the_address_for_the_browser_works_once(served):
    _, (url, once) = served
    assert url.endswith(send(once).headers["Location"])
    assert send(once).status == 403


def test_bad_requests_save_nothing(served):
    session, (url, _) = served
    changes = ("0", "-1"), ("0", "90"), ('"x"', "1"), ('["x"]', '"x"'), ("x", "\\ud800"), ("{", "")
    for change in changes:
        assert send(f"{url}decide", DECISION.replace(*change)).status == 400
    assert not session.decisions.by_row


def test_a_port_in_use_is_named(served):
    session, (url, _) = served
    with pytest.raises(InputError, match="is not free"), serving(session, urlsplit(url).port):
        pass
