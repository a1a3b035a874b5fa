"""Proof that a running daemon has nothing left to do."""

from driftmend.core.objects.health import health_of
from tests.support.access import OWNER_LABEL, Objects, Sync
from tests.support.audit import Recording, Request
from tests.support.cluster import Object
from tests.support.product import Daemon
from tests.support.waiting import eventually


def assert_at_rest(daemon: Daemon, sync: Sync, runs: int = 3) -> None:
    """Once the GitSync is Ready, scheduled runs bring neither a write nor a dry run."""
    sync.until("Synced")
    # Right after a correction, the owners' Ready may still be the one from before it.
    here = Objects(sync.system.cluster, sync.name)
    eventually(lambda: all(health_of(each).ready for each in _rolling(here)))
    sync.until()
    assert_silent(daemon, sync, runs)


def _rolling(here: Objects) -> list[Object]:
    kinds = ("Deployment", "Memcached", "Module")
    return [each for kind in kinds for each in here.all(kind, OWNER_LABEL)]


def assert_silent(daemon: Daemon, sync: Sync, runs: int = 3) -> None:
    daemon.scheduled_runs(2)  # An Event follows the status that it tells of.
    with sync.system.cluster.audit() as log:
        daemon.scheduled_runs(runs)
    assert writes(log) == []
    assert log.dry_runs == []


def writes(log: Recording) -> list[Request]:
    """All but the Lease's, which a daemon renews for as long as it runs."""
    return [write for write in log.writes if write.resource != "leases"]
