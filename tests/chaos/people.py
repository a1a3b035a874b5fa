"""What people do meanwhile: commits, hand edits, deletes and approvals."""

import itertools
import random
import time
from collections import Counter
from collections.abc import Callable

from tests.chaos.finalizers import Finalizers
from tests.chaos.model import (
    CLAIM,
    CONTROLLERS,
    REPLACEABLE,
    WORKLOADS,
    Model,
    Wish,
    kinds_of,
    manifest_of,
)
from tests.chaos.observer import PLURALS
from tests.support import manifests, product
from tests.support.access import Objects, Sync

_FEWEST, _MOST = 6, 11


class People:
    """No name or shape is used twice, so what Git has dropped is dropped for good.

    `clock` gives an etcd revision that has been reached, to place an act among the versions.
    """

    def __init__(
        self, chance: random.Random, sync: Sync, here: Objects, clock: Callable[[], int]
    ) -> None:
        self.model: Model = {}
        self.good: dict[str, Model] = {}
        """Each sound commit, the oldest first."""
        self.first_name: dict[str, str] = {}
        """Of each name that Git ever had. It stays the same through renames."""
        self.deletable_at: dict[str, float] = {}
        """The time at which Git first dropped, renamed or reshaped each name."""
        self.unwanted_from: dict[str, int] = {}
        """By first name, the etcd revision from which Git has it under no name."""
        self.approved_from: dict[str, int] = {}
        """By name, the etcd revision from which a commit that drops it was approved."""
        self.deleted_by_hand: set[str] = set()
        self.finalizers = Finalizers(here)
        self.counts: Counter[str] = Counter()
        self._chance, self._sync, self._here, self._clock = chance, sync, here, clock
        self._numbers = itertools.count(1)
        self._last_approved = ""
        for kind in PLURALS:
            self._add(kind)
        self._commit()

    def commit(self) -> None:
        """Some name an image that cannot be pulled, so there is a rollout that never ends."""
        for _ in range(self._chance.randint(1, 2)):
            name, roll = self._pick(*PLURALS), self._chance.random()
            pulls = self._chance.random() < 0.85
            if roll < 0.15 and len(self.model) > _FEWEST:
                self._drop(name)
            elif roll < 0.35 and len(self.model) < _MOST:
                self._add(self._chance.choice([*PLURALS, *CONTROLLERS]))
            elif 0.35 <= roll < 0.55:
                self._rename(self._pick(*WORKLOADS, "ConfigMap", "Service") or name, pulls=pulls)
            elif 0.55 <= roll < 0.7 and (replaceable := self._pick(*REPLACEABLE)):
                self._replace(replaceable)
            else:
                self._change(name, pulls=pulls)
        self._commit()

    def commit_a_rename_that_cannot_start(self) -> str:
        """Of a Deployment, with its ConfigMap. Returns the Deployment's new name."""
        self._rename(self._pick("ConfigMap"))
        name = self._rename(self._pick("Deployment"), pulls=False)
        self._commit()
        return name

    def commit_a_replace_with_claims(self) -> None:
        self._replace(self._pick("StatefulSet"))
        self._commit()

    def commit_working_images(self) -> None:
        for name, wish in self.model.items():
            if wish.text == manifests.MISSING_IMAGE:
                self._change(name)
        self._commit()

    def commit_a_broken_file(self) -> None:
        self._sync.repo.commit({f"{self._pick(*PLURALS)}.yaml": "kind: [\n"})
        self.counts["broken commits"] += 1

    def edit(self) -> None:
        kind, name = self._victim(*PLURALS)
        edits = {
            "ConfigMap": {"data": {"key": "edited", "added": "by hand"}},
            "Secret": {"stringData": {"key": "edited"}},
            "Service": {"spec": {"selector": {"edited": "by-hand"}}},
            "Deployment": {"spec": {"replicas": 3}},
            "StatefulSet": {"spec": {"replicas": 3}},
            CLAIM: {"metadata": {"labels": {"key": "edited"}}},
            "Memcached": {"spec": {"size": 3}},
            "Module": {"spec": {"workerSettings": {"replicas": 3}}},
        }
        manager = {"fieldManager": "kubectl-edit"}
        path = self._here.path(kind, name)
        status, _ = self._here.cluster.request("PATCH", path, edits[kind], params=manager)
        self.counts["hand edits"] += status == 200

    def delete(self) -> None:
        """Never a claim, nor what would take one along: of a StatefulSet, only a pod."""
        kind, name = self._victim(*PLURALS.keys() - {CLAIM})
        path = self._here.path(*(("Pod", f"{name}-0") if kind == "StatefulSet" else (kind, name)))
        status, found = self._here.cluster.request("GET", path)
        if status == 200:
            self.deleted_by_hand.add(uid := found["metadata"]["uid"])
            status, _ = self._here.cluster.request("DELETE", path, {"preconditions": {"uid": uid}})
            self.counts["hand deletes"] += status == 200

    def approve(self) -> None:
        """The enforced commit, if the status says that the prune of a StatefulSet is held."""
        status = self._sync.status
        revision = status.get("enforcedRevision")
        held = (
            each["reason"] == "PruneHeld" and each["object"]["kind"] == "StatefulSet"
            for each in status.get("pending", ())
        )
        if revision == self._last_approved or not any(held):
            return
        now, commits = self._clock(), list(self.good)
        env = {"KUBECONFIG": str(self._here.cluster.kubeconfig)}
        command = ("approve", self._sync.name, "--revision", revision)
        # It is refused if the daemon has gone on to a newer commit meanwhile.
        if product.run(*command, env=env, code=None).code == 0:
            earlier = {
                name for each in commits[: commits.index(revision)] for name in self.good[each]
            }
            for name in earlier - self.good[revision].keys():
                self.approved_from.setdefault(name, now)
            self._last_approved = revision
            self.counts["approvals"] += 1

    def _pick(self, *kinds: str) -> str:
        names = [name for name, wish in self.model.items() if wish.kind in kinds]
        return self._chance.choice(names or [""])

    def _victim(self, *kinds: str) -> tuple[str, str]:
        name = self._pick(*kinds)
        return self._chance.choice(kinds_of(self.model[name])), name

    def _add(self, kind: str) -> None:
        name = self._new_name(kind)
        self.first_name[name] = name
        self.model[name] = Wish(kind, "", config=self._pick("ConfigMap") * (kind in CONTROLLERS))
        self._change(name)

    def _change(self, name: str, *, pulls: bool = True) -> None:
        wish, text = self.model[name], f"v{next(self._numbers)}"
        if wish.kind in WORKLOADS:
            text = f"registry.example/web:{text}" if pulls else manifests.MISSING_IMAGE
            wish = wish._replace(replicas=self._chance.choice([1, 1, 2]))
        self.model[name] = wish._replace(text=text)

    def _drop(self, name: str) -> None:
        self.unwanted_from[self.first_name[name]] = self._clock()
        self._remove(name, successor="")

    def _rename(self, old: str, *, pulls: bool = True) -> str:
        new = self._new_name(self.model[old].kind)
        self.first_name[new], self.model[new] = self.first_name[old], self.model[old]
        self._remove(old, successor=new)
        if not pulls:
            self._change(new, pulls=False)
        self.counts["renames"] += 1
        return new

    def _replace(self, name: str) -> None:
        self._allow_deleting(name)
        self.model[name] = self.model[name]._replace(shape=next(self._numbers))
        self.counts["replaces"] += 1

    def _remove(self, name: str, successor: str) -> None:
        self._allow_deleting(name)
        del self.model[name]
        for user, wish in self.model.items():
            if wish.config == name:
                self.model[user] = wish._replace(config=successor)

    def _allow_deleting(self, name: str) -> None:
        self.deletable_at.setdefault(name, time.time())
        if self._chance.random() < 0.4:
            self.finalizers.add(self.model[name].kind, name)

    def _new_name(self, kind: str) -> str:
        return f"{kind.lower()}-{next(self._numbers)}"

    def _commit(self) -> None:
        repo = self._sync.repo
        files = dict.fromkeys(file.name for file in repo.path.glob("*.yaml"))
        files |= {f"{name}.yaml": manifest_of(name, wish) for name, wish in self.model.items()}
        self.good[repo.commit(files)] = dict(self.model)
        self.counts["commits"] += 1
