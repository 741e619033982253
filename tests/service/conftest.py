import pytest
from serving import start_service


@pytest.fixture(scope="session")
def service(sample_run):
    with start_service(sample_run, allowed_hosts=("Parser.test",)) as server:
        yield server
