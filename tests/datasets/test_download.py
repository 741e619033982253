"""Downloading and caching the public data sets."""

import os
import stat
from concurrent.futures import ThreadPoolExecutor

import pytest
from helpers import DOWNLOAD_CONTENT, DOWNLOAD_NAME

from xlsp.datasets import download
from xlsp.errors import XlspError


@pytest.fixture(autouse=True)
def skip_retry_delays(monkeypatch):
    monkeypatch.setattr(download, "RETRY_DELAYS_SECONDS", (0, 0))


@pytest.mark.parametrize("failure", ["status", "truncated", "timeout"])
def test_a_failed_download_is_retried(server, monkeypatch, failure):
    respond = server.RequestHandlerClass.do_GET

    def fail_twice(handler):
        if len(server.requested_paths) >= 2:
            respond(handler)
            return
        server.requested_paths.append(handler.path)
        if failure == "timeout":
            handler.rfile.read()  # until the client disconnects
        else:
            handler.send_response(503 if failure == "status" else 200)
            handler.send_header("Content-Length", "0" if failure == "status" else "9")
            handler.end_headers()

    monkeypatch.setattr(server.RequestHandlerClass, "do_GET", fail_twice)
    if failure == "timeout":
        monkeypatch.setattr(download, "TIMEOUT_SECONDS", 1)
    assert download.fetch_file(DOWNLOAD_NAME).read_bytes() == DOWNLOAD_CONTENT
    assert len(server.requested_paths) == 3


def test_a_download_has_the_permissions_of_the_umask(server):
    previous_umask = os.umask(0o002)
    try:
        assert stat.S_IMODE(download.fetch_file(DOWNLOAD_NAME).stat().st_mode) == 0o664
    finally:
        os.umask(previous_umask)


def test_a_file_is_downloaded_once_from_its_pinned_commit(server, tmp_path):
    assert (
        download.fetch_file(DOWNLOAD_NAME)
        == download.fetch_file(DOWNLOAD_NAME)
        == tmp_path / "cache" / DOWNLOAD_NAME
    )
    assert download.fetch_file(DOWNLOAD_NAME).read_bytes() == DOWNLOAD_CONTENT
    assert server.requested_paths == [f"/{download.SOURCES['jobs']}/x.tsv"]


def test_concurrent_runs_share_the_cache(server):
    with ThreadPoolExecutor(8) as pool:
        assert set(
            pool.map(lambda _: download.fetch_file(DOWNLOAD_NAME).read_bytes(), range(8))
        ) == {DOWNLOAD_CONTENT}


@pytest.mark.parametrize(
    "content", [DOWNLOAD_CONTENT[:100], DOWNLOAD_CONTENT.upper()], ids=["truncated", "changed"]
)
def test_a_bad_download_is_not_kept(server, tmp_path, content):
    server.content = content
    with pytest.raises(XlspError, match="failed"):
        download.fetch_file(DOWNLOAD_NAME)
    assert not list((tmp_path / "cache" / "jobs").iterdir())


def test_a_damaged_copy_is_replaced_in_the_cache_but_not_in_a_users_directory(
    server, tmp_path, monkeypatch
):
    download.fetch_file(DOWNLOAD_NAME).write_bytes(b"mine")
    assert download.fetch_file(DOWNLOAD_NAME).read_bytes() == DOWNLOAD_CONTENT
    download.fetch_file(DOWNLOAD_NAME).write_bytes(b"mine")
    monkeypatch.setenv("XLSP_DATA", str(tmp_path / "cache"))
    with pytest.raises(XlspError, match="differs from the published"):
        download.fetch_file(DOWNLOAD_NAME)
    assert (tmp_path / "cache" / DOWNLOAD_NAME).read_bytes() == b"mine"


def test_the_connection_error_names_the_alternatives(server):
    server.shutdown()
    server.server_close()
    with pytest.raises(XlspError, match=r"XLSP_DATA.*data=sample"):
        download.fetch_file(DOWNLOAD_NAME)
