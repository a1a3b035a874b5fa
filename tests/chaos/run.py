"""One seeded run: a calm start, faults among commits and hand edits, and then the invariants.

The seed fixes the faults and the changes, but not the timing.
"""

import random
import time
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from tests.chaos import invariants, losses
from tests.chaos.faults import SLOW, WEIGHTS, Faults
from tests.chaos.model import CLAIM
from tests.chaos.observer import Observer
from tests.chaos.offline import CHANGES, Offline
from tests.chaos.people import People
from tests.support import manifests
from tests.support.access import Objects, Sync, remove_owners
from tests.support.cluster import Cluster
from tests.support.replica import Level, Replica
from tests.support.repo import Repo

_FLAGS = ("--schedule", "@every 500ms", "--lease-duration", "3s")
_QUIET_RUNS = 4
_MOST_MISSES = 30


@dataclass
class Report:
    struck: Counter[str] = field(default_factory=Counter)
    work: Counter[str] = field(default_factory=Counter)
    violations: list[str] = field(default_factory=list)
    levels: tuple[Level, Level] | None = None
    recovery: float = 0
    """Seconds from the last fault until the cluster equalled the newest good commit."""

    def note(self, invariant: str, found: Iterable[str]) -> None:
        self.violations += [f"{invariant}: {each}" for each in list(found)[:5]]


def deck(seed: int, count: int, kinds: Sequence[str]) -> list[str]:
    """Each kind at least once.

    A kill ends every leak and every dead watch, so the second half has none. It begins with the
    slow faults, whose recoveries so overlap with each other and with the rest.
    """
    chance = random.Random(seed)
    quick = [kind for kind in kinds if kind not in SLOW]
    slow = [kind for kind in reversed(SLOW) if kind in kinds]
    drawn = chance.choices(kinds, [WEIGHTS[kind] for kind in kinds], k=max(count - len(kinds), 0))
    cards = [card for card in quick + drawn if card != "kill -9"]
    chance.shuffle(cards)
    first = cards[: len(cards) // 2] + ["kill -9"] * (quick + drawn).count("kill -9")
    chance.shuffle(first)
    return first + slow + cards[len(cards) // 2 :]


def run(
    cluster: Cluster,
    folder: Path,
    seed: int,
    cards: Sequence[str],
    *,
    broken: str = "",
    patience: float = 120,
    deadline: float = float("inf"),
) -> Report:
    """At `deadline`, on the monotonic clock, the faults that are left are dropped."""
    here, offline = Objects(cluster, cluster.new_namespace()), Offline(cluster, folder / "offline")
    try:
        with (
            Replica(cluster, folder, *_FLAGS, *offline.flags, broken=broken) as replica,
            Observer(here, replica.user) as observer,
        ):
            one = _Run(seed, here, Repo(folder / "repo"), replica, observer, offline, patience)
            before = one.begin()
            one.storm(cards, deadline)
            one.judge(before)
            return one.report
    finally:
        remove_owners(cluster)


class _Run:
    def __init__(
        self,
        seed: int,
        here: Objects,
        repo: Repo,
        replica: Replica,
        observer: Observer,
        offline: Offline,
        patience: float,
    ) -> None:
        self.report = Report()
        self._here, self._replica, self._observer = here, replica, observer
        self._patience = patience
        self._offline, self._change_offline = offline, CHANGES[seed % len(CHANGES)]
        self._chance = random.Random(f"{seed} rounds")
        self._sync = Sync(here.cluster, repo, here.namespace)
        self._people = People(random.Random(f"{seed} people"), self._sync, here, observer.newest)
        self._faults = Faults(seed, here.cluster, replica, observer)

    def begin(self) -> Level:
        self._sync.create(prune={"maxPercent": 100})
        self._replica.start()
        self._converge()
        ours = self._here.all("ConfigMap")[0]["metadata"]
        copy = manifests.configmap(f"{invariants.FOREIGN}-copy")
        copy["metadata"] |= {marks: ours[marks] for marks in ("labels", "annotations")}
        for each in (copy, manifests.deployment(invariants.FOREIGN)):
            self._here.create(each)
        return self._level()

    def storm(self, cards: Sequence[str], deadline: float) -> None:
        people, faults, left = self._people, self._faults, list(cards)
        rounds_to_spare, misses = 20, 0
        # These two open every run, so that the shortest has them too.
        successor = people.commit_a_rename_that_cannot_start()
        self._until(lambda: bool(self._here.find("Deployment", successor)), self._patience)
        commit = people.commit_a_replace_with_claims
        while (left or faults.waiting) and rounds_to_spare and time.monotonic() < deadline:
            rounds_to_spare -= not left
            for _ in range(min(self._chance.randint(2, 6), len(left))):
                misses = 0 if faults.lay(left[0]) else misses + 1
                if 0 < misses <= (_MOST_MISSES if left[0] in SLOW else 1):
                    break  # it is tried again in the next round
                del left[0]
            commit()
            commit = people.commit
            acts = [people.edit, people.delete, people.commit_a_broken_file, people.approve]
            act = self._chance.choices([*acts, lambda: None], [8, 4, 1, 2, 5])[0]
            act()
            pause = time.monotonic() + 0.3
            self._until(
                lambda pause=pause: faults.waiting <= bool(left) * 4 and time.monotonic() > pause,
                0.6 if act == people.commit_a_broken_file else 3,
            )
            faults.free_the_disk()
            people.finalizers.work()
        faults.end()

    def judge(self, before: Level) -> None:
        report, people, began = self.report, self._people, time.monotonic()
        people.commit_working_images()
        if self._converge():
            report.recovery = time.monotonic() - began
            people.commit_a_broken_file()
            people.delete()
            self._converge()
            report.note("1 (at rest)", self._writes_at_rest())
        after = self._level()
        if any(invariants.leaks(before, after)):
            after = self._level(samples=40)
        if report.recovery:
            self._change_while_down()

        versions, writes = self._observer.versions, self._observer.writes()
        claims = list(invariants.ready_claims(versions, people))
        report.note("1 (order)", invariants.steps_back(versions, people))
        report.note("2 (harm)", invariants.harm(versions, writes, people))
        report.note("2 (untracked)", invariants.untracked(versions))
        report.note("3 (Ready)", filter(None, claims))
        report.note("4 (leaks)", invariants.leaks(before, after))
        report.note("5 (claims)", losses.lost_claims(versions, people))
        report.note("6 (outage)", losses.outages(versions, people))
        report.note("6 (config)", losses.lost_config(versions, people))
        if code := self._replica.stop():
            report.note("crash", [f"SIGTERM ended it with {code}"])
        lines = (line for life in self._replica.lives for line in life.text.splitlines())
        report.note("crash", (line[-600:] for line in lines if "Traceback" in line))
        report.struck, report.levels = +self._faults.struck, (before, after)
        report.work = people.counts + Counter({"writes": len(writes), "Ready claims": len(claims)})
        report.work["finalizers waited for"] = people.finalizers.finished
        report.work["PersistentVolumeClaims"] = len({v.uid for v in versions if v.kind == CLAIM})

    def _change_while_down(self) -> None:
        self._replica.kill()
        self._offline.change(self._change_offline)
        for act in (self._people.edit, self._people.edit, self._people.delete):
            act()
        self._converge()

    def _converge(self) -> bool:
        here, people = self._here, self._people

        def differences() -> list[str]:
            people.finalizers.work()
            if found := [*invariants.shortfalls(here, people), *self._offline.shortfalls()]:
                return found
            people.approve()  # only now, as an approval also excuses an outage
            return list(invariants.leftovers(here, people, self._sync.live))

        if converged := self._until(lambda: not differences(), self._patience, pause=0.3):
            return converged
        self.report.note("1 (converged)", differences())
        return False

    def _writes_at_rest(self) -> Iterator[str]:
        """A status may still follow a watch that was dead, so it has three tries to be quiet."""
        self._until(self._hears_everything, self._patience)
        for _ in range(3):
            count = len(self._observer.writes())
            self._replica.daemon.scheduled_runs(_QUIET_RUNS)
            if not (writes := self._observer.writes()[count:]):
                return
        yield from map(str, writes)

    def _hears_everything(self) -> bool:
        fetched = self._sync.status["fetchedRevision"] == self._sync.repo.head
        return fetched and self._replica.proxy.spoilt_watches() == 0

    def _level(self, samples: int = 6) -> Level:
        """The least of several, as a fetch or a reconcile may be under way."""
        self._replica.proxy.close_idle_connections()
        levels = []
        for _ in range(samples):
            time.sleep(0.13)
            levels.append(self._replica.level())
        return Level(*map(min, zip(*levels, strict=True)))

    def _until(self, holds: Callable[[], bool], seconds: float, pause: float = 0.05) -> bool:
        """Meanwhile it starts the daemon again, as a kubelet would."""
        deadline = time.monotonic() + seconds
        while True:
            if not self._replica.is_running:
                if not (ended := self._replica.daemon).killed:
                    self.report.note("crash", [f"it exited by itself: {ended.text[-400:]}"])
                self._replica.start(until=None)
                self._until(lambda: '"serving"' in self._replica.daemon.text, self._patience)
            if (held := holds()) or time.monotonic() > deadline:
                return held
            time.sleep(pause)
