import pytest

from tests.support.journeys import cluster, no_owner_left
from tests.support.nesting import deep_json

__all__ = ["cluster", "no_owner_left"]


@pytest.fixture(scope="module", autouse=True)
def _deep_json():
    """The product runs in processes of its own, with Python's usual limit."""
    with deep_json():
        yield
