import pytest

from tests.support.daemon import sample
from tests.support.live import Live, tickets_with_a_new_kind


@pytest.fixture(scope="module")
def taught(tmp_path_factory):
    """A daemon that knows the tickets' eight classes. Tests leave its tree as they found it."""
    with Live(tmp_path_factory.mktemp("taught")).running() as daemon:
        daemon.feed(sample(1500))
        yield daemon


@pytest.fixture
def grown(tmp_path):
    """A daemon with one new class that awaits review."""
    with Live(tmp_path).running() as daemon:
        daemon.feed(tickets_with_a_new_kind())
        daemon.new_branch()
        yield daemon
