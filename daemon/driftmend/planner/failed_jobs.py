"""Remembers how a Job failed, since a short TTL can remove it before any pass has seen that."""

from collections.abc import Sequence
from dataclasses import replace

from driftmend.core.objects.health import JOB, Failure, job_failure
from driftmend.core.objects.identity import Key
from driftmend.core.objects.live import Live
from driftmend.core.objects.owner import Owner
from driftmend.core.plan.plan import Step
from driftmend.core.plan.ttl_jobs import job_hash, stored_failures


class FailedJobs:
    def __init__(self) -> None:
        self._by_owner: dict[Key, dict[Key, Failure]] = {}

    def changed(self, _: Live | None, new: Live | None) -> None:
        """A listener for the cache."""
        if new is None or new.key.group_kind != JOB or not new.owner:
            return
        if failure := job_failure(new.manifest):
            self._by_owner.setdefault(new.owner, {})[new.key] = failure
        else:
            self._by_owner.get(new.owner, {}).pop(new.key, None)

    def noted(self, owner: Owner, steps: Sequence[Step]) -> Sequence[Step]:
        """The steps, with the failure of each Job that has failed and is gone."""
        seen, stored = self._by_owner.get(owner.key, {}), stored_failures(owner)
        if not seen and not stored:
            return steps
        for key in seen.keys() - {step.key for step in steps}:
            del seen[key]

        def note(step: Step) -> Step:
            if not (step.has_expired and step.intent):
                return step
            return replace(step, failure=seen.get(step.key) or stored.get(job_hash(step.intent)))

        return list(map(note, steps))

    def forget(self, owner: Key) -> None:
        self._by_owner.pop(owner, None)
