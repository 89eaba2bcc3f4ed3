import hashlib
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from tensorsweep.data.named.downloads import DOWNLOADS, Download, fetch
from tensorsweep.errors import InputError, MissingDataError

pytestmark = pytest.mark.lowest

CONTENT = b"a small dataset"


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.requests += 1
        if self.server.body is None:  # Hang up, as a dead connection does.
            return
        self.send_response(self.server.status)
        self.end_headers()
        self.wfile.write(self.server.body)

    def log_message(self, *args):
        pass


@pytest.fixture
def server(tmp_path, monkeypatch):
    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        server.requests, server.status, server.body = 0, 200, CONTENT
        server.url = f"http://127.0.0.1:{server.server_port}/toy.bin"
        download = Download(server.url, hashlib.sha256(CONTENT).hexdigest(), "")
        monkeypatch.setitem(DOWNLOADS, "toy", download)
        monkeypatch.setenv("TENSORSWEEP_DATA", str(tmp_path / "data"))
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()


def test_a_set_is_downloaded_once(server, tmp_path):
    assert fetch("toy") == fetch("toy") == tmp_path / "data/toy.bin"
    assert fetch("toy").read_bytes() == CONTENT
    assert server.requests == 1


@pytest.mark.parametrize(
    ("status", "body", "cause"),
    [(200, b"tampered", "wrong hash"), (404, b"", "404"), (200, None, "no connection")],
)
def test_a_failure_says_which_file_to_put_where(server, tmp_path, status, body, cause):
    server.status, server.body = status, body
    with pytest.raises(MissingDataError, match=cause) as error:
        fetch("toy")
    assert f"Save {server.url} as {tmp_path}/data/toy.bin" in str(error.value)
    assert not list((tmp_path / "data").iterdir())


def test_a_file_in_place_is_checked_and_never_replaced(server, tmp_path):
    path = tmp_path / "data/toy.bin"
    path.parent.mkdir()
    path.write_bytes(CONTENT)
    path.parent.chmod(0o555)
    assert fetch("toy") == path
    path.write_bytes(b"the user's own")
    with pytest.raises(InputError, match="SHA-256"):
        fetch("toy")
    assert path.read_bytes() == b"the user's own" and server.requests == 0
