from tests.support.journeys import cluster, daemon, no_owner_left

__all__ = ["cluster", "daemon", "no_owner_left"]
