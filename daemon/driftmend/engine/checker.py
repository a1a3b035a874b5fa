"""Has workers check desired objects against the policies."""

import math
import time
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from driftmend.core.problems import DriftmendError
from driftmend.core.render.intent import Intent
from driftmend.core.render.policy import Violation
from driftmend.engine.channel import Lost
from driftmend.engine.crash_report import examine
from driftmend.engine.fork_server import ForkServer
from driftmend.engine.pool import Pool
from driftmend.engine.protocol import Finding, pack_intent

_BATCH = 200
_BATCH_BYTES = 2 << 20
_MOST_DEATHS = 2
"""After costing this many workers in one check, a policy is not tried on further objects."""

Findings = tuple[Finding, ...]


class Checked(NamedTuple):
    packs: object
    """The policies as they were loaded then."""
    intents: tuple[Intent, ...] = ()
    findings: tuple[Findings, ...] = ()
    """Those of each desired object."""
    violations: tuple[Violation, ...] = ()
    retry: float = -math.inf
    """When the policies that broke get another try, since the machine may have been to blame."""


class Checker:
    def __init__(self, fork_server: ForkServer, pool: Pool, timeout: float) -> None:
        self._fork_server = fork_server
        self._pool = pool
        self._timeout = timeout
        self._packs = fork_server.packs

    async def check(self, intents: tuple[Intent, ...], last: Checked | None) -> Checked:
        """Only what has changed since `last` is checked again."""
        packs = self._packs = self._fork_server.packs
        last = last if last and last.packs is packs else Checked(packs)
        due = time.monotonic() >= last.retry
        if not due and last.intents == intents:
            return last
        findings, stale = _carried_over(last, intents, due)
        of_stack = await self._run(intents, stale, findings)
        if packs is not self._fork_server.packs:  # loaded again, and the files had changed
            return await self.check(intents, None)

        found: list[tuple[Intent | None, Finding]]
        found = [(intents[n], each) for n, some in enumerate(findings) for each in some]
        found += ((None if f.subject is None else intents[f.subject], f) for f in of_stack)
        retry = math.inf
        if any(finding.broken for _, finding in found):
            retry = min(math.inf if due else last.retry, time.monotonic() + 3 * self._timeout)
        return Checked(packs, intents, tuple(findings), self._violations(found), retry)

    async def _run(
        self, intents: tuple[Intent, ...], stale: list[int], findings: list[Findings]
    ) -> list[Finding]:
        """Adds to `findings` for the `stale` objects, and returns those about all together."""
        deaths: Counter[int] = Counter()
        policies = self._packs.policies
        if any(not policy.of_stack for policy in policies):
            for batch in _batches(stale, intents):
                for finding in await self._ask("check", [intents[n] for n in batch], deaths):
                    findings[batch[finding.subject or 0]] += (finding,)
        if any(policy.of_stack for policy in policies):
            return await self._ask("check_stack", intents, deaths)
        return []

    async def _ask(self, op: str, intents: Sequence[Intent], deaths: Counter[int]) -> list[Finding]:
        """Asks again, without the call that was fatal, until a worker survives."""
        message: dict[str, Any] = {"op": op, "intents": list(map(pack_intent, intents))}
        fatal: dict[tuple[int, int | None], str] = {}

        def abandon(policy: int, start: int) -> None:
            origin = self._packs.policies[policy].origin
            text = f"{origin}: the policy hung or crashed on other objects, so it was not run"
            for subject in range(start, len(intents)):
                fatal.setdefault((policy, subject), f"{text}; fix it or disable it")

        for policy in (each for each in deaths if op == "check" and deaths[each] >= _MOST_DEATHS):
            abandon(policy, 0)
        unexplained = 0
        while True:
            try:
                found = await self._pool.request(message | {"skip": list(fatal)}, "policies")
                break
            except Lost as lost:
                if self._packs is not self._fork_server.packs:
                    return []
                if lost.progress is None:
                    if (unexplained := unexplained + 1) > _MOST_DEATHS:
                        raise DriftmendError(
                            "the process that checks policies keeps dying"
                        ) from None
                    continue
                policy, subject = lost.progress
                folders = [pack.folder for pack in self._packs.packs]
                origin = self._packs.policies[policy].origin
                death = examine(lost, folders, origin, self._timeout, "the policy")
                fatal[policy, subject] = f"{death.problem}; fix it or disable it"
                deaths[policy] += 1
                if subject is not None and deaths[policy] >= _MOST_DEATHS:
                    abandon(policy, subject)
        unrun = (Finding(policy, subject, text, True) for (policy, subject), text in fatal.items())
        return [*map(Finding._make, found), *unrun]

    def _violations(self, found: list[tuple[Intent | None, Finding]]) -> tuple[Violation, ...]:
        found.sort(key=lambda pair: (pair[0].key if pair[0] else (), pair[1].policy))
        violations = []
        for intent, finding in found:
            policy = self._packs.policies[finding.policy]
            subject, origin = (intent.key, intent.origin) if intent else (None, None)
            violations.append(
                Violation(policy.name, policy.mandatory, subject, finding.message, origin)
            )
        return tuple(dict.fromkeys(violations))


def _carried_over(
    known: Checked, intents: tuple[Intent, ...], due: bool
) -> tuple[list[Findings], list[int]]:
    """The findings that still hold, and the positions of the desired objects that need checking."""
    positions = {intent.key: n for n, intent in enumerate(known.intents)}
    findings: list[Findings] = [()] * len(intents)
    stale = []
    for n, intent in enumerate(intents):
        if intent.unknown:
            continue
        if (before := positions.get(intent.key)) is not None:
            old, its = known.intents[before], known.findings[before]
            same = old.body == intent.body and old.secret == intent.secret and not old.unknown
            if same and not (due and any(finding.broken for finding in its)):
                findings[n] = its
                continue
        stale.append(n)
    return findings, stale


def _batches(positions: list[int], intents: tuple[Intent, ...]) -> Iterator[list[int]]:
    batch: list[int] = []
    size = 0
    for n in positions:
        batch.append(n)
        size += len(intents[n].body)
        if len(batch) == _BATCH or size >= _BATCH_BYTES:
            yield batch
            batch, size = [], 0
    if batch:
        yield batch
