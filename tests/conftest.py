import os

os.environ.setdefault("OMP_NUM_THREADS", "1")  # the tests run in parallel
os.environ["HF_HUB_OFFLINE"] = "1"

import hashlib
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import platformdirs
import pytest
from helpers import DOWNLOAD_CONTENT, DOWNLOAD_NAME, QUICK, run_command
from hypothesis import settings

import xlsp
from xlsp.datasets import download
from xlsp.datasets.geoquery import load_geoquery

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def require_data():
    """Gives a public data set's path, or skips the test. Tests never download one."""
    directory = Path(os.environ.get("XLSP_DATA") or platformdirs.user_cache_dir("xlsp"))

    def get_path(name):
        if not (directory / name).exists():
            abort_test = pytest.fail if os.environ.get("CI") else pytest.skip
            abort_test(f"{directory / name} is absent: set XLSP_DATA")
        return (directory / name).resolve()

    return get_path


@pytest.fixture(scope="session")
def geoquery(require_data):
    require_data("geoquery/eval/geobase.pl")
    return load_geoquery()


@pytest.fixture(scope="session")
def sample_run(tmp_path_factory):
    """A run directory, made by the real command line."""
    directory = tmp_path_factory.mktemp("runs") / "sample"
    run_command("train", "data=sample", "optim.min_steps=120", f"hydra.run.dir={directory}")
    return directory


@pytest.fixture(scope="session")
def parser(sample_run):
    return xlsp.Parser.load(sample_run)


@pytest.fixture(scope="session")
def encoder_directory(tmp_path_factory):
    from tiny_encoder import save_encoder  # transformers is slow to import

    save_encoder(directory := tmp_path_factory.mktemp("encoder"))
    return directory


@pytest.fixture
def quick_fit():
    def fit_parser(pairs=None, **options):
        optim = QUICK | options.pop("optim", {})
        data = {} if pairs else {"data": "sample"}
        return xlsp.fit(pairs, progress=False, optim=optim, **data | options)

    return fit_parser


@pytest.fixture
def server(tmp_path, monkeypatch):
    """A loopback HTTP server that replaces the download host."""

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            server.requested_paths.append(self.path)
            self.send_response(200)
            self.send_header("Content-Length", str(server.length))
            self.end_headers()
            self.wfile.write(server.content)

    server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
    server.requested_paths, server.content, server.length = (
        [],
        DOWNLOAD_CONTENT,
        len(DOWNLOAD_CONTENT),
    )
    threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
    (tmp_path / "registry").write_text(
        f"{DOWNLOAD_NAME} {hashlib.sha256(DOWNLOAD_CONTENT).hexdigest()}\n"
    )
    monkeypatch.setattr(download, "HOST", f"http://127.0.0.1:{server.server_port}")
    monkeypatch.setattr(download, "REGISTRY", tmp_path / "registry")
    monkeypatch.setattr(download.platformdirs, "user_cache_dir", lambda name: tmp_path / "cache")
    monkeypatch.setenv("NO_PROXY", "127.0.0.1")
    monkeypatch.delenv("XLSP_DATA", raising=False)
    yield server
    server.shutdown()
    server.server_close()
