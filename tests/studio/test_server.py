import json
import signal
import subprocess
import sys
import threading
from http.client import HTTPConnection
from urllib.parse import urljoin, urlsplit
from urllib.request import ProxyHandler, build_opener

import pytest

from fuzzyctl.cli import main
from fuzzyctl.studio.server import listen


def status(address, target="", details=None, **headers):
    url = urlsplit(address)
    connection = HTTPConnection(url.netloc)
    method, body = ("GET", None) if details is None else ("POST", json.dumps(details))
    target = target if target.startswith("/") else url.path + target
    connection.request(method, target, body, {"Content-Type": "application/json"} | headers)
    with connection.getresponse() as reply:
        return reply.status


def test_only_the_printed_address_is_served(address, session, path):
    before, port = path.read_bytes(), urlsplit(address).port
    save = {"text": "# changed", "version": session.read()["version"]}
    assert urlsplit(address).hostname == "127.0.0.1"
    assert status(address) == status(address, "main.js", Host=f"localhost:{port}") == 200
    for target in ("/", "/main.js", "/wrong/", "/%C3%A9/", "/static/main.js"):
        assert status(address, target) == 403
    assert status(address, "/wrong/save", save) == 403
    for host in (f"elsewhere.test:{port}", "127.0.0.1", f"127.0.0.1.test:{port}"):
        assert status(address, "save", save, Host=host) == 403
    for origin in ("null", "http://elsewhere.test", f"http://127.0.0.1:{port + 1}"):
        assert status(address, "save", save, Origin=origin) == 403
    assert path.read_bytes() == before
    assert status(address, "save", save, Origin=f"http://127.0.0.1:{port}") == 200
    assert path.read_text() == "# changed"


def test_a_ticket_leads_to_the_page_once(session):
    server, address = listen(session, ticket="ticket")
    threading.Thread(target=server.serve_forever, args=(0.02,)).start()
    try:
        assert status(address, "/ticket", Host="elsewhere.test") == 403
        with build_opener(ProxyHandler({})).open(urljoin(address, "/ticket")) as reply:
            assert reply.url == address
        assert status(address, "/ticket") == 403
    finally:
        server.shutdown()


def test_no_request_reaches_another_file(address, session, path):
    save = {"text": "", "version": session.read()["version"], "path": str(path.with_name("other"))}
    assert status(address, "save", save) == 400
    assert status(address, "../server.py") == status(address, "__init__", {}) == 404
    assert list(path.parent.iterdir()) == [path]


def test_the_command_serves_until_ctrl_c(path):
    line = [sys.executable, "-m", "fuzzyctl", "studio", path, "--plant", "second_order"]
    with subprocess.Popen(line, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True) as run:
        try:
            assert status(run.stdout.readline().strip(), "read", {}) == 200
        finally:
            run.send_signal(signal.SIGINT)
        assert "Traceback" not in run.communicate(timeout=30)[1]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["tank"], "fuzzyctl convert tank mine.rules"),
        (["missing.rules"], "cannot read missing.rules"),
        (["mine.rules", "--plant", "tnak"], "did you mean 'tank'"),
        (["mine.rules", "--port", "{port}"], "cannot listen on port"),
    ],
)
def test_bad_input_is_refused(arguments, message, path, address, monkeypatch, capsys):
    monkeypatch.chdir(path.parent)
    assert main(["studio", *(x.format(port=urlsplit(address).port) for x in arguments)]) == 2
    assert message in capsys.readouterr().err
