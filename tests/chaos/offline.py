"""What changes while no daemon runs, which a stored verdict must not hide."""

from collections.abc import Iterator
from pathlib import Path

from tests.support.access import Objects
from tests.support.authoring import resource, write_pack, write_stack
from tests.support.cluster import Cluster
from tests.support.product import Driftmend

CHANGES = ("edits", "stack", "policy")


class Offline:
    """A resource of a kind of its own, in a namespace of its own, and a policy on its child."""

    def __init__(self, cluster: Cluster, folder: Path) -> None:
        self._here = Objects(cluster, cluster.new_namespace())
        self._kind = f"{self._here.namespace}.example.com/v1/Stamp"
        self._stacks, self._pack = folder / "stacks", folder / "pack"
        self._stacks.mkdir(parents=True)
        self.flags = ("--stacks", self._stacks, "--policies", self._pack)
        self._texts = {"stack": "first", "policy": "first"}
        self._write()
        Driftmend(cluster.kubeconfig, folder)("install", "--stacks", self._stacks)
        self._here.create(resource(self._kind))

    def change(self, what: str) -> None:
        if what == "edits":
            edit = {"metadata": {"labels": {"text": "edited"}}}
            self._here.patch("ServiceAccount", "it", edit, "kubectl-edit")
        else:
            self._texts[what] = "second"
            self._write()

    def shortfalls(self) -> Iterator[str]:
        child = self._here.find("ServiceAccount", "it")
        if (text := child and child["metadata"]["labels"]["text"]) != self._texts["stack"]:
            yield f"the Stamp's child says {text}"
        status = self._here.get(self._kind, "it")["status"]
        if (told := [a["message"] for a in status.get("advisories", ())]) != [
            self._texts["policy"]
        ]:
            yield f"the policy says {told} of the Stamp"
        if "verdict" not in status.get("remembered", {}):
            yield "the Stamp has no stored verdict"

    def _write(self) -> None:
        labels = {"text": self._texts["stack"]}
        body = f"k8s.core.v1.ServiceAccount(it.name, metadata={{'labels': {labels}}})"
        write_stack(self._stacks, self._kind, body=body, children=("v1/ServiceAccount",))
        write_pack(self._pack, "ServiceAccount", self._texts["policy"])
