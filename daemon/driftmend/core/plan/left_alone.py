"""Children that stay unlike their manifests on purpose, and what their owner says of them."""

from driftmend.core.diff.controllers import kept_size
from driftmend.core.diff.options import Effect, asking_for, paused_by
from driftmend.core.objects.live import Live
from driftmend.core.plan.plan import Op, Step
from driftmend.core.render.intent import IfPresent, Intent


def skipped(intent: Intent, live: Live | None, *, is_child: bool) -> Step | None:
    """The step, if another tool's annotation means that nothing at all is written.

    A child that Git says to skip is not among these: it must get that annotation itself.
    """
    if live and intent.if_present is IfPresent.LEAVE:
        return left_as_found(intent, live if is_child else None)
    manifest = intent.manifest
    paused = paused_by(live.manifest) if live else None
    setting = paused and f"{paused} in the cluster; remove that there to have it applied"
    if not is_child:
        setting = setting or asking_for(Effect.SKIP, manifest)
        if live and live.controller:  # it is present, and could never be adopted
            setting = setting or asking_for(Effect.CREATE_ONLY, manifest)
    if setting is None:
        return None
    child, note = live if is_child else None, _not_applied(intent, setting)
    return Step(Op.SAME, intent.key, intent, child, skipped=True, note=note)


def left_as_found(intent: Intent, child: Live | None = None) -> Step:
    return Step(Op.SAME, intent.key, intent, child, skipped=True)


def note_on(intent: Intent, live: Live) -> str:
    manifest = intent.manifest
    if setting := asking_for(Effect.SKIP, manifest):
        return _not_applied(intent, setting)
    size = kept_size(manifest, live.manifest)
    return size and f"{intent.key} {size}"


def _not_applied(intent: Intent, setting: str) -> str:
    return f"{intent.key} is not applied, as it has {setting}"
