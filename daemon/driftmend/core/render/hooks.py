"""The annotations that order a change: ours, Argo CD's and Helm's, read into one form.

Where an object has those of several tools, ours count, and then Argo CD's.
"""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from enum import StrEnum
from typing import NamedTuple, TypeVar

from driftmend.core.objects.identity import GroupKind, Json, Type
from driftmend.core.objects.paths import dig_as
from driftmend.core.wording import brief, closest, listing

T = TypeVar("T")

HOOK = "driftmend.dev/hook"
WAVE = "driftmend.dev/wave"
HELM_HOOK = "helm.sh/hook"
RUN = "driftmend.dev/run"
"""On a live hook: the change and the phase for which it was made."""

RUNNING_KINDS = frozenset(
    {GroupKind("batch", "Job"), GroupKind("", "Pod"), GroupKind("argoproj.io", "Workflow")}
    | {GroupKind("tekton.dev", kind) for kind in ("PipelineRun", "TaskRun")}
)
"""They run once and end, so only a new object runs again."""

_ARGO_HOOK = "argocd.argoproj.io/hook"
_ARGO_WAVE = "argocd.argoproj.io/sync-wave"
_NUMBER = re.compile(r"\s*[-+]?[0-9]{1,18}\s*")


class Phase(StrEnum):
    """In the order in which they run."""

    FAIL = "fail"
    """Once another hook has failed. It then goes ahead of all that is left."""
    PRE = "pre"
    PRE_DELETE = "pre-delete"
    SYNC = "sync"
    """Among the waves."""
    POST = "post"
    POST_DELETE = "post-delete"


ON_DELETION = frozenset({Phase.PRE_DELETE, Phase.POST_DELETE})
_PLACES = {phase: place for place, phase in enumerate(Phase)}


class Occasion(StrEnum):
    """What a change is to Helm, whose hooks say on which they run."""

    INSTALL = "install"
    UPGRADE = "upgrade"
    ADOPTION = "adoption"
    """Helm has run them already."""


class Stage(NamedTuple):
    """A place in the order of a change."""

    place: int = _PLACES[Phase.SYNC]
    wave: int = 0
    name: str = ""
    """Helm runs the Jobs of one weight one by one, by name."""

    @classmethod
    def of(cls, phase: Phase, wave: int = 0, name: str = "") -> "Stage":
        return cls(_PLACES[phase], wave, name)

    def __str__(self) -> str:
        phase = list(Phase)[self.place]
        return f"wave {self.wave}" if phase is Phase.SYNC else f"the {phase} phase"


@dataclass(frozen=True, slots=True)
class Hook:
    phases: tuple[Phase, ...]
    """None at all if this change is no occasion for it."""
    weight: int = 0
    runs: bool = False
    """It is made anew for each run. Any other hook, such as a ServiceAccount, is just applied."""
    is_helms: bool = False
    only_on_install: bool = False
    delete_on_success: bool = False
    delete_on_failure: bool = False

    def stage(self, phase: Phase, name: str) -> Stage:
        return Stage.of(phase, self.weight, name if self.is_helms and self.runs else "")


class AnnotationError(ValueError):
    def __init__(self, name: str, fault: str) -> None:
        super().__init__(fault)
        self.path = ("metadata", "annotations", name)


_OURS = {"pre": Phase.PRE, "post": Phase.POST}
_ARGOS = {
    "PreSync": Phase.PRE,
    "Sync": Phase.SYNC,
    "PostSync": Phase.POST,
    "SyncFail": Phase.FAIL,
    "PreDelete": Phase.PRE_DELETE,
    "PostDelete": Phase.POST_DELETE,
    "Skip": None,
}
_TESTS = ("test", "test-success", "test-failure")
_HELMS = {
    "pre-install": Phase.PRE,
    "pre-upgrade": Phase.PRE,
    "post-install": Phase.POST,
    "post-upgrade": Phase.POST,
    "pre-delete": Phase.PRE_DELETE,
    "post-delete": Phase.POST_DELETE,
    # A rollback is a change like any other, and crd-install ended with Helm 2.
    **dict.fromkeys(("pre-rollback", "post-rollback", "crd-install", *_TESTS)),
}
_POLICIES = {
    "argocd.argoproj.io/hook-delete-policy": ("HookSucceeded", "HookFailed", "BeforeHookCreation"),
    "helm.sh/hook-delete-policy": ("hook-succeeded", "hook-failed", "before-hook-creation"),
}


def has_order(manifest: Json) -> bool:
    return (
        not _annotations(manifest)
        .keys()
        .isdisjoint((HOOK, _ARGO_HOOK, HELM_HOOK, WAVE, _ARGO_WAVE))
    )


def is_hook(manifest: Json) -> bool:
    return not _annotations(manifest).keys().isdisjoint((HOOK, _ARGO_HOOK, HELM_HOOK))


def is_test(manifest: Json) -> bool:
    events = _helm_events(manifest)
    return bool(events) and events <= set(_TESTS)


def is_made_on_install(manifest: Json) -> bool:
    """Such as a generated password, which a chart may render for nothing but its install."""
    runs = Type.of(manifest).group_kind in RUNNING_KINDS
    return not runs and any(event.endswith("-install") for event in _helm_events(manifest))


def wave_of(manifest: Json) -> int | None:
    """Raises an AnnotationError."""
    return _number(manifest, WAVE, _ARGO_WAVE)


def live_wave(manifest: Json) -> int:
    """Whoever garbles it in the cluster changes the order of a prune, and nothing else."""
    try:
        return wave_of(manifest) or 0
    except AnnotationError:
        return 0


def hook_of(manifest: Json, occasion: Occasion | None) -> Hook | None:
    """Raises an AnnotationError. With no occasion, install and upgrade hooks both run."""
    annotations = _annotations(manifest)
    name = next((name for name in (HOOK, _ARGO_HOOK, HELM_HOOK) if name in annotations), None)
    if name is None:
        return None
    table: Mapping[str, Phase | None] = _HELMS if name == HELM_HOOK else _ARGOS
    events = _items(manifest, name, _OURS if name == HOOK else table)
    if not events:
        raise AnnotationError(name, "is empty; name a phase, or remove it")
    phases = {phase for event, phase in events.items() if _is_due(event, phase, occasion)}
    policies = {
        place
        for annotation, spellings in _POLICIES.items()
        for place in _items(manifest, annotation, {s: n for n, s in enumerate(spellings)}).values()
    }
    return Hook(
        phases=tuple(phase for phase in Phase if phase in phases),
        weight=_number(manifest, WAVE, _ARGO_WAVE, "helm.sh/hook-weight") or 0,
        runs=Type.of(manifest).group_kind in RUNNING_KINDS or has_generated_name(manifest),
        is_helms=name == HELM_HOOK,
        only_on_install=all(event.endswith("-install") for event in events),
        delete_on_success=0 in policies,
        delete_on_failure=1 in policies,
    )


def has_generated_name(manifest: Json) -> bool:
    """The reader lets `generateName` stand for the name, until the change is known."""
    prefix = dig_as(str, manifest, "metadata", "generateName")
    return bool(prefix) and dig_as(str, manifest, "metadata", "name").endswith(prefix)


def _is_due(event: str, phase: Phase | None, occasion: Occasion | None) -> bool:
    if occasion is None or phase in ON_DELETION:
        return True
    others = tuple(f"-{each}" for each in Occasion if each is not occasion)
    return occasion is not Occasion.ADOPTION and not event.endswith(others)


def _annotations(manifest: Json) -> Json:
    return dig_as(dict, manifest, "metadata", "annotations")


def _helm_events(manifest: Json) -> set[str]:
    text = dig_as(str, _annotations(manifest), HELM_HOOK)
    return {event.strip().lower() for event in text.split(",")} - {""}


def _items(manifest: Json, name: str, table: Mapping[str, T]) -> dict[str, T]:
    """A misspelt phase would otherwise keep a migration from running, and nobody would know."""
    known, found = {each.lower(): each for each in table}, {}
    for item in filter(None, map(str.strip, dig_as(str, _annotations(manifest), name).split(","))):
        if item.lower() not in known:
            near = closest(item, table, 0.75)
            advice = f"write {near}" if near else f"it takes {listing(list(table), 8)}"
            raise AnnotationError(name, f"has {brief(item)}, which is not supported; {advice}")
        found[known[item.lower()]] = table[known[item.lower()]]
    return found


def _number(manifest: Json, *names: str) -> int | None:
    for name in names:
        if text := dig_as(str, _annotations(manifest), name):
            if not _NUMBER.fullmatch(text):
                raise AnnotationError(name, f'is {brief(text)}; it must be a whole number, as "-1"')
            return int(text)
    return None
