"""What is to become of each hook: it is made, awaited, cleaned up or left alone.

A live hook names the run that it belongs to, so its own status says how that run went. Once it has
succeeded it is never compared again: a Job may have filled in the Secret beside it.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from driftmend.core.objects.health import HEALTHY, JOB, POD, Failure, Health, health_of, is_skipped
from driftmend.core.objects.health.wait_for import SKIP_AWAIT, WAIT_FOR
from driftmend.core.objects.identity import GroupKind, Key
from driftmend.core.objects.live import Live
from driftmend.core.objects.ownership import annotation
from driftmend.core.objects.paths import dig
from driftmend.core.objects.protection import must_survive
from driftmend.core.plan.judge import HealthRules
from driftmend.core.plan.plan import Op, Step
from driftmend.core.plan.rollout import Awaited, Rollout, storable
from driftmend.core.plan.ttl_jobs import TTL, has_ttl
from driftmend.core.problems import Problem, Reason
from driftmend.core.render.hooks import ON_DELETION, RUN, Hook, Phase
from driftmend.core.render.intent import Intent, Render, canonical
from driftmend.core.render.quoted import quotable, scrubbed_health
from driftmend.core.wording import kubectl_name

_WITH_PHASE = (POD, GroupKind("argoproj.io", "Workflow"))


class Terms(NamedTuple):
    """What an owner says about its hooks."""

    rules: HealthRules = HealthRules()
    run: bool = True
    """In observe mode none runs, and one that has not run is no drift."""
    retry: bool = False
    """A hook that has failed and is gone runs again."""


@dataclass(slots=True)
class HookRuns:
    rollout: Rollout
    to_apply: list[Intent] = field(default_factory=list)
    """They are compared with the cluster like any child."""
    settled: list[Step] = field(default_factory=list)
    to_delete: set[Key] = field(default_factory=set)


class _Run(NamedTuple):
    """One hook in one phase."""

    phase: Phase
    intent: Intent
    hook: Hook
    live: Live | None
    """Its object, if that was made for this run."""
    health: Health | None
    """None until it has started."""

    @property
    def name(self) -> str:
        return _name(self.phase, self.intent.key)

    @property
    def has_succeeded(self) -> bool:
        return self.health is not None and self.health.ready

    @property
    def failure(self) -> Failure | None:
        return self.health.failure if self.health else None


def hook_runs(
    rollout: Rollout, render: Render, children: Mapping[Key, Live], terms: Terms
) -> HookRuns:
    hooks = [(intent, intent.hook) for intent in render.intents if intent.hook]
    runs = [
        _run(rollout, phase, intent, hook, children.get(intent.key), terms)
        for phase in Phase
        if terms.run and (phase in ON_DELETION) == render.is_deletion
        for intent, hook in hooks
        if phase in hook.phases
    ]
    if not any(run.failure for run in runs if run.phase is not Phase.FAIL):
        runs = [run for run in runs if run.phase is not Phase.FAIL]
    found = HookRuns(
        replace(
            rollout,
            succeeded=frozenset(run.name for run in runs if run.has_succeeded),
            failed={run.name: storable(run.failure) for run in runs if run.failure},
            has_delete_hooks=any(not ON_DELETION.isdisjoint(hook.phases) for _, hook in hooks),
            is_deletion=render.is_deletion,
            awaited=tuple(sorted(_awaited(run) for run in runs if not run.has_succeeded)),
        )
    )
    unfinished = {run.phase for run in runs if not run.has_succeeded}
    by_key: dict[Key, list[_Run]] = {intent.key: [] for intent, _ in hooks}
    for run in runs:
        by_key[run.intent.key].append(run)
    for key, intent in {intent.key: intent for intent, _ in hooks}.items():
        its, live = by_key[key], children.get(key)
        if any(_is_spent(run, unfinished) for run in its):
            found.to_delete.add(key)
        elif due := _due(found.rollout, its):
            found.to_apply.append(due)
        else:
            found.settled.append(Step(Op.SAME, key, intent, live, skipped=live is None))
    return found


def is_under_way(live: Live) -> bool:
    """A pod of it is running. One that cannot start must not keep its own fix from running."""
    if live.key.group_kind not in (JOB, POD) or live.deleting:
        return False
    manifest = live.manifest
    is_running = dig(manifest, "status", "ready") or dig(manifest, "status", "phase") == "Running"
    return bool(is_running and annotation(manifest, RUN))


def _run(
    rollout: Rollout, phase: Phase, intent: Intent, hook: Hook, live: Live | None, terms: Terms
) -> _Run:
    name, health = _name(phase, intent.key), None
    is_of_run = live is not None and annotation(live.manifest, RUN) == rollout.mark(phase)
    if name in rollout.succeeded:
        health = HEALTHY
    elif live and is_of_run:
        health = _outcome(live, hook, terms.rules)
    elif live and hook.only_on_install and not hook.runs:
        health = HEALTHY  # an install that is tried again must not change a generated password
    elif name in rollout.failed and hook.delete_on_failure and not terms.retry:
        health = Health(failure=rollout.failed[name])
    return _Run(phase, intent, hook, live if is_of_run else None, health)


def _outcome(live: Live, hook: Hook, rules: HealthRules) -> Health:
    manifest = live.manifest
    manifest["metadata"].pop("deletionTimestamp", None)  # it may have ended before that
    kind = live.key.group_kind
    health = health_of(manifest, rules.kinds.get(kind))
    if health.failure:
        health = scrubbed_health(health, quotable(manifest))
    if is_skipped(manifest) or annotation(manifest, WAIT_FOR) or kind in rules.kinds:
        return health
    if not hook.runs:
        return HEALTHY if hook.is_helms or health.storage_class else health
    if kind in _WITH_PHASE:
        has_ended = dig(manifest, "status", "phase") == "Succeeded"
    else:
        has_ended = not (health.changed or dig(manifest, "spec", "suspend"))
    return health if has_ended or not health.ready else Health(waiting="it has not finished")


def _is_spent(run: _Run, unfinished: set[Phase]) -> bool:
    """A ServiceAccount succeeds at once, but its Job needs it until the whole phase is over."""
    if run.live is None or run.live.deleting or must_survive(run.live.manifest):
        return False
    if run.failure:
        return run.hook.delete_on_failure
    return run.hook.delete_on_success and run.phase not in unfinished


def _due(rollout: Rollout, runs: list[_Run]) -> Intent | None:
    """What to apply for one object, given its runs in order."""
    unfinished = [run for run in runs if not run.has_succeeded]
    if unfinished:
        phases = tuple(run.phase for run in unfinished)
        return None if unfinished[0].health else _marked(rollout, unfinished[0], phases)
    # A Job gets its TTL only now. With it, it could have gone before anybody saw how it ended.
    last = next((run for run in runs if run.live and not run.live.deleting), None)
    if last and last.live and has_ttl(last.intent.manifest) and not has_ttl(last.live.manifest):
        return _marked(rollout, last, ())
    return None


def _marked(rollout: Rollout, run: _Run, phases: tuple[Phase, ...]) -> Intent:
    """`phases` are those for which it has yet to run."""
    manifest = run.intent.manifest
    manifest["metadata"]["annotations"][RUN] = rollout.mark(run.phase)
    if phases and has_ttl(manifest):
        del manifest["spec"][TTL]
    stage = run.hook.stage(run.phase, run.intent.key.name)
    hook = replace(run.hook, phases=phases)
    return replace(run.intent, body=canonical(manifest), hook=hook, stage=stage)


def _awaited(run: _Run) -> Awaited:
    key, what = run.intent.key, f"the {run.phase} hook {run.intent.key}"
    state = "has not finished" if run.health else "has yet to run"
    problem = Problem(Reason.DEPENDENCY_NOT_READY, f"{what} {state}", related=key)
    if run.failure:
        remedy = "commit a fix, or run it again with `driftmend trigger --force`"
        if not run.hook.delete_on_failure:
            remedy = (
                f"commit a fix, run it again with `kubectl delete {kubectl_name(key)}`, "
                f'or continue without it by annotating it with {SKIP_AWAIT}: "true"'
            )
        message = f"{what} has failed: {storable(run.failure)}"
        problem = Problem(
            Reason.HOOK_FAILED, message, run.intent.origin, subject=key, remedy=remedy
        )
    stage = run.hook.stage(run.phase, key.name)
    return Awaited(stage, key, run.phase, run.health is not None, problem)


def _name(phase: Phase, key: Key) -> str:
    return f"{phase}/{key.ref}"
