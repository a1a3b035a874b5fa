"""Divides the tests among pytest's workers so that each cluster is started once."""

from xdist.scheduler import LoadScopeScheduling

_THE_REST = "the rest"
_LONGEST_FIRST = (
    _THE_REST,
    "e2e/drift",
    "e2e/charts",
    "e2e/gitsync",
    "e2e/syncing",
    "e2e/deleting",
    "e2e/installing",
    "e2e/preview",
    "e2e/containment",
    "e2e/resilience",
    "e2e/seeing",
    "chaos",
    "e2e/operators",
    "e2e/own_kinds",
    "e2e/export",
    "e2e/migrating",
    "e2e/forge",
    "e2e/upgrade",
)


class ByFolder(LoadScopeScheduling):
    """A worker takes a folder with a cluster of its own whole, and all the others together.

    A folder that is not listed goes first, since it may be long.
    """

    def _split_scope(self, nodeid: str) -> str:
        folders = nodeid.partition("::")[0].split("/")[1:-1]
        return "/".join(folders[:2]) if folders[:1] in (["e2e"], ["chaos"]) else _THE_REST

    def _assign_work_unit(self, node: object) -> None:
        for scope in _LONGEST_FIRST:
            if scope in self.workqueue:
                self.workqueue.move_to_end(scope)
        super()._assign_work_unit(node)
