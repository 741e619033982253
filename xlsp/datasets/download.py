"""Public data sets: from `XLSP_DATA`, or downloaded once from their pinned commits."""

import hashlib
import logging
import os
import time
from pathlib import Path

import platformdirs

from xlsp.errors import XlspError, describe_error
from xlsp.files import write_atomically

log = logging.getLogger(__name__)
HOST = "https://raw.githubusercontent.com"
DATABASE = "geoquery/eval/geobase.pl"
SQL_DATABASE = "geoquery-forms/geography-db.added-in-2020.sqlite"
SOURCES = {  # by directory, or by file
    "geoquery": "zoezou2015/cross-lingual-embedding/554b02fd610fbfe7bf8fa494ac7425c6a259dbd4",
    "geoquery-splits": "google-research/language/865fae65f63ef7e6b2989d4ff8b47f61750415a8"
    "/language/compgen/nqg/tasks/geoquery/splits",
    "jobs": "JasperGuo/Unimer/b61e8ed68fdbd934c195fa968445540bfa897f2f/data/job",
    "top": "google-research-datasets/Hinglish-TOP-Dataset/fdd3998a6573130659bfa1ce4b1ebe698df2bf3a"
    "/Dataset/Human%20Annotated%20Data",
    "geoquery-forms": "JasperGuo/Unimer/b61e8ed68fdbd934c195fa968445540bfa897f2f/data/geo",
    SQL_DATABASE: "jkkummerfeld/text2sql-data/5050bad2309a93636ea4788d3660c9202bf11e0e/data",
    "overnight": "berlino/grammar-prompting/b44075586a4f5e1bc195cc50535a85a5cbcbf322"
    "/data/overnight/raw",
    "mtop": "psunlpgroup/XSemPLR/af03531af8cb6a39504e1044ba1edebef6c76d15/dataset/mtop",
    "clinc": "clinc/oos-eval/828f8093932c8fe6ca7936c3d2e52903b1c523de/data",
    "cogs": "frankaging/ReCOGS/1b6eca8ff4dca5fd2fb284a7d470998af5083beb/variable_free",
}
REGISTRY = Path(__file__).with_name("registry.txt")  # each file's path and SHA-256
TIMEOUT_SECONDS = (20, 60)  # to connect, and between bytes: the whole download has no limit
RETRY_DELAYS_SECONDS = (1, 2, 4)


def fetch_file(name: str) -> Path:
    """The file with this path in the registry, checked against its checksum."""
    directory = os.environ.get("XLSP_DATA")
    path = Path(directory or platformdirs.user_cache_dir("xlsp")).expanduser() / name
    checksum = dict(map(str.split, REGISTRY.read_text().splitlines()))[name]
    if path.exists() and hashlib.sha256(path.read_bytes()).hexdigest() == checksum:
        return path
    if path.exists() and directory:  # the user's own directory is never overwritten
        raise XlspError(f"{path} differs from the published file: restore or delete it")
    source, _, rest = name.partition("/")
    url = f"{HOST}/{SOURCES.get(name) or SOURCES[source]}/{rest}"
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        write_atomically(path, _download_with_retries(url, checksum))
    except OSError as error:
        raise XlspError(
            f"{path} is missing, and downloading {url} failed ({describe_error(error)}). "
            "Set XLSP_DATA to a directory that has the data, or try the built-in data=sample"
        ) from None
    return path


def _download_with_retries(url: str, checksum: str) -> bytes:
    log.info("Downloading %s", url)
    for delay in RETRY_DELAYS_SECONDS:
        try:
            return _download_content(url, checksum)
        except OSError as error:
            log.warning("The download failed (%s); retrying in %g s", error, delay)
            time.sleep(delay)
    return _download_content(url, checksum)


def _download_content(url: str, checksum: str) -> bytes:
    import requests  # slow to import, and seldom needed

    try:
        response = requests.get(url, timeout=TIMEOUT_SECONDS)
    except requests.ConnectionError:  # its message is a chain of urllib3's exceptions
        raise OSError("no connection") from None
    response.raise_for_status()
    if hashlib.sha256(response.content).hexdigest() != checksum:
        raise OSError("the SHA-256 checksum differs from the published file's")
    return response.content
