import pytest

from support.servers import ApiClient


@pytest.fixture
def client(store_location):
    """A client of the service on the same store, with the full key `main`."""
    with ApiClient(store_location) as client:
        yield client
