import socket

import pytest

from streamer.console.guard import Guard
from streamer.errors import StreamerError
from tests.support.daemon import Job
from tests.support.live import TOKEN, Live, token_file

READS = ["status", "view", "classes", "classes/1", "topics", "events", "rejects"]
WRITES = ["curate", "classify", "explain", "labels"]
RENAME = {"action": "rename", "class_id": 1, "name": "taken-over"}


def statuses(daemon, **headers):
    replies = [daemon.request(f"/api/{route}", **headers) for route in READS]
    replies += [daemon.request(f"/api/{route}", RENAME, **headers) for route in WRITES]
    return {reply.status for reply in replies}


@pytest.fixture(scope="module")
def guarded(tmp_path_factory):
    folder = tmp_path_factory.mktemp("guarded")
    settings = {"console_token_file": token_file(folder), "console_url": "https://console.example"}
    with Live(folder, **settings).running() as daemon:
        yield daemon


@pytest.mark.parametrize(
    "headers",
    [
        {"Host": "other.example"},
        {"Host": "localhost.other.example"},
        {"Origin": "http://other.example"},
        {"Origin": "http://127.0.0.1:1"},
        {"Origin": "null"},
        {"Sec_Fetch_Site": "cross-site"},
        {"Sec_Fetch_Site": "same-site"},
    ],
    ids=str,
)
def test_other_origins_can_neither_read_nor_change(taught, headers):
    assert statuses(taught, **headers) == {403}
    assert "taken-over" not in taught.classes()


def test_a_malformed_host_is_refused(taught):
    assert statuses(taught, Host="[broken") <= {400, 403}  # newer servers refuse it first


def test_the_consoles_own_names_are_accepted(taught):
    for host in (taught.console, "localhost:9000", "[::1]:9000"):
        assert taught.request("/api/status", Host=host, Origin=f"http://{host}").status == 200


def test_a_link_from_an_alert_opens_the_page(taught):
    assert taught.request("/", Sec_Fetch_Site="cross-site").status == 200


def test_a_form_post_is_refused(taught):
    assert taught.request("/api/curate", RENAME, Content_Type="text/plain").status == 415


@pytest.mark.parametrize("path", ["/", "/static/app.js", "/api/status", "/api/classes/99", "/none"])
def test_every_answer_has_the_policy_and_no_cors(taught, path):
    headers = taught.request(path).headers
    assert "default-src 'none'" in headers["Content-Security-Policy"]
    assert headers["X-Content-Type-Options"] == "nosniff"
    assert "Access-Control-Allow-Origin" not in headers


def test_only_the_pages_own_files_are_served(taught):
    assert taught.request("/static/../server.py").status == 404


@pytest.mark.parametrize("given", [None, "Bearer wrong", f"Basic {TOKEN}", "Bearer \xe9"])
def test_a_token_is_needed_for_reading_too(guarded, given):
    assert statuses(guarded, Authorization=given) == {401}


def test_the_token_opens_the_console_under_its_public_name_and_shows_nowhere(guarded):
    public = {"Host": "console.example", "Origin": "https://console.example"}
    status = guarded.request("/api/status", **public)
    assert status.status == 200
    assert TOKEN not in f"{status.body}{guarded.request('/').body}{guarded.scrape()}"


@pytest.mark.parametrize(
    ("host", "url", "token", "cause"),
    [
        ("0.0.0.0", "http://127.0.0.1:80", None, "needs a token"),
        ("::", "http://localhost", None, "needs a token"),
        ("127.0.0.1", "https://console.example", None, "needs a token"),
        ("0.0.0.0", "http://console.example", "short", "at least 16"),
        ("127.0.0.1", "console.example", TOKEN, "--console-url"),
        ("127.0.0.1", "https://user:secret@console.example", TOKEN, "--console-url"),
    ],
)
def test_unsafe_settings_are_refused(host, url, token, cause):
    with pytest.raises(StreamerError, match=cause):
        Guard(host, url, token)


@pytest.mark.parametrize("address", ["8080", ":8080", "localhost", "localhost:99999", "a:1/b"])
def test_an_address_needs_a_host_and_a_port(tmp_path, address):
    with pytest.raises(StreamerError, match="--console must be HOST:PORT"):
        Job(tmp_path, [], console=address).run()


def test_a_busy_port_is_named_and_a_finished_run_frees_its_own(tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as holder:
        job = Job(tmp_path, [], console=f"127.0.0.1:{holder.getsockname()[1]}")
        with pytest.raises(StreamerError, match="--console: cannot listen"):
            job.run()
    job.run().run()


def test_idle_connections_hold_up_nobody(taught):
    host, port = taught.console.split(":")
    idle = [socket.create_connection((host, port)) for _ in range(20)]
    assert taught.request("/api/status").status == 200
    for connection in idle:
        connection.close()
