"""What a diff says beside its steps: warnings, and what only a cluster could tell.

It says nothing of what the change leaves as it was, but for a fault that was there before.
"""

from dataclasses import dataclass, field, replace

from driftmend.core.objects.identity import BUILT_IN_OWNERS, CHART, Key
from driftmend.core.objects.owner import Owner
from driftmend.core.objects.paths import dotted
from driftmend.core.plan.offline import doubt_about
from driftmend.core.plan.plan import Op, Plan, Step
from driftmend.core.plan.preview import Unknown
from driftmend.core.problems import Problem, Reason
from driftmend.core.render.intent import Render
from driftmend.core.render.scope import is_built_in
from driftmend.core.render.volatile import GENERATED
from driftmend.core.wording import listing
from driftmend.owners.chart.spec import release_of
from driftmend.owners.shared.dependencies import dependencies
from driftmend.preview.diff.side import ROOT, Side
from driftmend.preview.levels import Level
from driftmend.source.git.url import ref_name

_ALWAYS = (
    "without a cluster, this does not show drift, objects that exist already, the server's "
    "defaults, validation and webhooks, or what a window, a suspension or a signature would hold"
)


@dataclass(slots=True)
class Remarks:
    base: Side
    head: Side
    affected: set[Key]
    edited: set[Key]
    """GitSyncs whose files have changed, though their objects may not show it."""
    warnings: list[str] = field(default_factory=list)
    _unknown: list[Unknown] = field(default_factory=list)
    _elsewhere: list[Key] = field(default_factory=list)

    @property
    def unknown(self) -> tuple[Unknown, ...]:
        found = sorted(set(self._unknown), key=lambda each: (each.message, each.subject or ROOT))
        if names := listing(sorted(map(str, self._elsewhere))):
            found.append(Unknown(None, f"not followed, as they read another source: {names}"))
        return (*found, Unknown(None, _ALWAYS))

    def comparable(self, key: Key, old: Level, new: Level) -> tuple[Level, Level]:
        """Where one side is not known, the other must not pass for a change."""
        nothing = Level(Render())
        if unexpanded := [level for level in (new, old) if not level.is_expanded]:
            if key in self.affected or key.group_kind == CHART.group_kind:
                self._unknown += (Unknown(key, warning) for warning in unexpanded[0].warnings)
            else:
                self._elsewhere.append(key)
            return nothing, nothing
        old, new = self._without_remote_faults(old), self._without_remote_faults(new)
        if new.missing and old.render.intents:  # the prune guard says whether that may be meant
            new = Level(Render(), [problem.message for problem in new.render.problems])
        if old.render.problems and not new.render.problems:
            cause = old.render.problems[0]
            self._doubt(key, f"the base is broken, so what it lacks is shown as new: {cause}")
        return old, new

    def without_old_faults(self, key: Key, plan: Plan, old: Level) -> Plan:
        """They are not the change's, unless they keep it from being applied."""
        harmless = () if self._is_touched(key) else old.render.problems
        known = set(map(_gist, (*old.render.refusals, *harmless)))
        self.warnings += (f"already in the base: {p}" for p in plan.problems if _gist(p) in known)
        return replace(plan, problems=tuple(p for p in plan.problems if _gist(p) not in known))

    def note(self, key: Key, plan: Plan, old: Level, new: Level) -> None:
        changing = [step for step in plan.steps if step.op is not Op.SAME]
        if not changing and not self._is_touched(key) and old.warnings == new.warnings:
            return
        bears_on_it = new.is_uncertain or new.left_out or key.group_kind == CHART.group_kind
        self.warnings += (each for each in new.warnings if bears_on_it or each not in old.warnings)
        self._note_guesses(plan.owner, changing if new.render.guessed else [])
        self.warnings += filter(None, (step.note for step in plan.steps if step.live is None))
        self._unknown += (
            Unknown(s.key, text) for s in changing if (text := doubt_about(s, self.head.in_files))
        )
        for intent in new.render.intents:
            if intent.unknown and intent.key in self.base.holders:
                paths = listing([dotted(path) for path in intent.unknown])
                self._doubt(intent.key, f"{intent.key}: {paths} was not compared")
        owner = plan.owner
        if new.render.partial:
            self._doubt(key, f"{owner.key} may have more children, once its outputs are known")
        if old.left_out or new.left_out:
            rest = ", so no delete is shown" if new.left_out > old.left_out else ""
            whose = "the given path" if key == ROOT else key
            self._doubt(key, f"{whose} is compared without what was left unexpanded{rest}")
        if templated := self.head.templated.get(key):
            self._unknown += (Unknown(key, text) for text in templated.doubts)
        if changing and key in self.head.owners and key.group_kind in BUILT_IN_OWNERS:
            for absent in (each for each in dependencies(owner) if each not in self.head.owners):
                self._doubt(key, f"{key} waits for {absent}, which these files do not contain")

    def _note_guesses(self, owner: Owner, changing: list[Step]) -> None:
        """An object of an unknown kind that names no namespace has been given the default one."""
        is_chart = owner.key.group_kind == CHART.group_kind
        default = (
            release_of(owner)[1] if is_chart else owner.spec.get("defaultNamespace", "default")
        )
        for key in (step.key for step in changing if step.key.namespace == default):
            if not is_built_in(key.group_kind) and key not in self.head.owners:
                self._doubt(key, f"the kind {key.kind} is assumed to be namespaced")

    def note_invalid(self, key: Key, level: Level) -> None:
        """If the change touches it, its own step fails."""
        if key not in self.affected:
            faults = (*level.render.problems, *level.render.refusals)
            self.warnings += (f"already in the base: {problem}" for problem in faults)

    async def note_unreached(self) -> None:
        for key in self.edited - {ROOT}:
            if await self.head.follows_another_ref(key):
                ref = ref_name(self.head.owner(key).spec.get("ref"))
                self._doubt(key, f"the change touches the path of {key}, but that follows {ref}")

    def note_generated(self, chart: Key) -> None:
        fate = "they change, and may restart pods, unless it looks up the old ones"
        self._doubt(chart, f"{chart} generates the values marked {GENERATED}; {fate}")

    def _without_remote_faults(self, level: Level) -> Level:
        """Offline, a remote that is not cached is nobody's fault."""
        refusals = level.render.refusals
        remote = [each for each in refusals if each.reason is Reason.SOURCE_UNAVAILABLE]
        if not (remote and self.head.checkout.git.charts.is_offline):
            return level
        render = replace(level.render, refusals=tuple(r for r in refusals if r not in remote))
        warnings = [*level.warnings, *(f"{each}; so it is left unexpanded" for each in remote)]
        return replace(
            level, render=render, warnings=warnings, left_out=level.left_out + len(remote)
        )

    def _is_touched(self, key: Key) -> bool:
        return key in self.affected or key in self.edited

    def _doubt(self, key: Key, message: str) -> None:
        self._unknown.append(Unknown(None if key == ROOT else key, message))


def _gist(problem: Problem) -> tuple[str, str]:
    """An edit elsewhere in its file may move its line."""
    return problem.origin.file if problem.origin else "", problem.message
