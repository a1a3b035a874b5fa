from tests.support.journeys import cluster, no_owner_left

__all__ = ["cluster", "no_owner_left"]
