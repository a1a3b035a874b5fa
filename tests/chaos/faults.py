"""Every fault of a run. One is counted when it strikes, not when it is laid."""

import os
import random
import resource
import shutil
import signal
import time
from collections import Counter
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from tests.chaos.observer import PLURALS, Observer
from tests.support.cluster import Cluster
from tests.support.proxy import Action, Call, lose_reply, refuse
from tests.support.replica import Replica, compact, restart

WEIGHTS = {
    "409": 130,
    "429": 90,
    "500": 150,
    "lost reply": 170,
    "cut watch": 110,
    "silent watch": 25,
    "half-open watch": 25,
    "compaction": 40,
    "expired token": 60,
    "killed worker": 50,
    "corrupt Git cache": 50,
    "full Git cache": 30,
    "kill -9": 30,
    "API server restart": 3,
    "etcd restart": 5,
}
SLOW = ("silent watch", "half-open watch", "API server restart", "etcd restart")
"""Recovery from these takes up to half a minute."""

_WATCHED = (*PLURALS.values(), "gitsyncs")


class Faults:
    def __init__(self, seed: int, cluster: Cluster, replica: Replica, observer: Observer) -> None:
        self.struck: Counter[str] = Counter()
        self._seed, self._cluster, self._observer = seed, cluster, observer
        self._laid: Counter[str] = Counter()
        self._replica, self._proxy = replica, replica.proxy
        self._full_since: tuple[int, int] | None = None

    @property
    def waiting(self) -> int:
        """Faults that are laid, and wait for a request to strike."""
        return sum(not rule.hits for rule in self._proxy.rules)

    def lay(self, name: str) -> bool:
        """False if there is nothing to strike at the moment."""
        # Its own dice, so that what a fault finds does not change which faults follow.
        dice = random.Random(f"{self._seed} {name} {self._laid[name]}")
        struck = None
        self._proxy.rules = [rule for rule in self._proxy.rules if not rule.hits]
        match name.split():
            case ["409"]:
                self._trap(name, dice, lambda call: call.is_write, refuse(409))
            case ["429" | "500" as code]:
                action = refuse(int(code), 1 if code == "429" else None)
                self._trap(name, dice, dice.choice([_any, _not_lease, _write, _write]), action)
            case ["lost", "reply"]:
                matches = dice.choice([_write, _write, _write, lambda call: call.method != "GET"])
                self._trap(name, dice, matches, lose_reply)
            case ["kill", "-9"]:
                self._trap(name, dice, _write, self._killing(after=dice.random() < 0.7))
            case [fate, "watch"]:
                watched = [each for each in _WATCHED if each in self._proxy.watched()]
                plurals = set(dice.sample(watched, min(dice.randint(1, 3), len(watched))))
                struck = bool(self._proxy.spoil_watches(fate, plurals))
            case _:
                struck = getattr(self, f"_{name.replace(' ', '_').lower()}")(dice)
        self._laid[name] += 1
        self.struck[name] += bool(struck)
        return struck is not False

    def free_the_disk(self, *, at_once: bool = False) -> None:
        """It stays full for two rounds."""
        if self._full_since:
            pid, rounds = self._full_since
            self._full_since = (pid, rounds + 1)
            if at_once or rounds >= 1:
                self._full_since = None
                if pid == self._replica.daemon.process.pid:
                    self._limit_files(resource.RLIM_INFINITY)

    def end(self) -> None:
        self._proxy.rules = []
        self.free_the_disk(at_once=True)

    def _trap(
        self, name: str, dice: random.Random, matches: Callable[[Call], bool], action: Action
    ) -> None:
        async def counted(call, forward):
            self.struck[name] += 1
            return await action(call, forward)

        self._proxy.on(matches, counted, skip=dice.randint(0, 4))

    def _killing(self, *, after: bool) -> Action:
        async def action(_, forward):
            try:
                if after:
                    await forward()
            finally:
                self._replica.kill()
            raise ConnectionAbortedError

        return action

    def _compaction(self, dice: random.Random) -> bool:
        """The server's watch cache would hide it, so one watch resumes from before that too."""

        async def from_long_ago(call, forward):
            call.query["resourceVersion"] = "1"
            return await forward()

        compact(self._cluster)
        plural = dice.choice(_WATCHED)
        if self._proxy.spoil_watches("cut", {plural}):
            self._proxy.on(lambda c: c.is_watch and c.path.endswith(plural), from_long_ago)
        return True

    def _expired_token(self, dice: random.Random) -> bool:
        """Sometimes before its successor is on disk."""
        before, deadline = self._proxy.unauthorized, time.monotonic() + 2
        old, late = self._replica.token, dice.random() < 0.5
        if not late:
            self._replica.rotate_token()
        self._proxy.expired.add(old)
        while self._proxy.unauthorized <= before + late and time.monotonic() < deadline:
            time.sleep(0.02)
        if late:
            self._replica.rotate_token()
        return self._proxy.unauthorized > before

    def _killed_worker(self, dice: random.Random) -> bool:
        """Now and then the process that the workers fork from, which is the first."""
        engine = []
        for pid in self._replica.descendants():
            with suppress(OSError):
                if b"driftmend.engine" in Path(f"/proc/{pid}/cmdline").read_bytes():
                    engine.append(pid)
        if victims := engine[:1] if dice.random() < 0.15 else engine[1:]:
            with suppress(ProcessLookupError):
                os.kill(dice.choice(victims), signal.SIGKILL)
                return True
        return False

    def _corrupt_git_cache(self, dice: random.Random) -> bool:
        cache = self._replica.command.git_cache
        with suppress(OSError, IndexError):  # the daemon is at work in there
            clone = dice.choice(sorted(cache.glob("*/git")))
            files = [file for file in clone.rglob("*") if file.is_file()]
            newest = sorted(files, key=lambda file: file.stat().st_mtime)[-8:]
            victim = dice.choice(dice.choice([sorted(files), newest]))
            match dice.randrange(5):
                case 0:
                    shutil.rmtree(dice.choice([cache, clone, clone / "objects"]))
                case 1:
                    (clone / "shallow.lock").touch()
                case 2:
                    victim.unlink()
                case size:
                    victim.chmod(0o600)
                    victim.write_bytes(dice.randbytes(64 * (size - 3)))
            return True
        return False

    def _full_git_cache(self, _: random.Random) -> bool:
        """No file of the daemon, or of a git that it starts, can grow. That needs no mount."""
        if self._full_since or not self._limit_files(0):
            return False
        self._full_since = (self._replica.daemon.process.pid, 0)
        return True

    def _limit_files(self, size: int) -> bool:
        with suppress(ProcessLookupError):
            if self._replica.is_running:
                limits = (size, resource.RLIM_INFINITY)
                resource.prlimit(self._replica.daemon.process.pid, resource.RLIMIT_FSIZE, limits)
                return True
        return False

    def _api_server_restart(self, _: random.Random) -> bool:
        """The daemon gets through again only once the observer does, which so misses nothing."""
        began = time.monotonic()
        self._proxy.go_down()
        restart(self._cluster, "kube-apiserver")
        self._observer.wait_until_watching(began)
        self._proxy.come_up()
        return True

    def _etcd_restart(self, _: random.Random) -> bool:
        restart(self._cluster, "etcd")
        return True


def _any(_: Call) -> bool:
    return True


def _not_lease(call: Call) -> bool:
    return not call.is_lease


def _write(call: Call) -> bool:
    return call.is_write
