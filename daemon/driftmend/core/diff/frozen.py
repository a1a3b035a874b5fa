"""Children whose content is left as it is, at the wish of another tool's annotation.

They still get our labels and annotations, and Git's options. Without the labels no watch would
report their loss, and without the options a protection that Git adds would not be there when Git
drops the object.
"""

from copy import deepcopy

from driftmend.core.diff.options import OPTIONS, Effect, asking_for
from driftmend.core.diff.pull_secrets import LISTED
from driftmend.core.objects.identity import Json
from driftmend.core.objects.paths import dig_as
from driftmend.core.render.secrets import LAST_APPLIED, SECRET_PATHS

_FOR_TOOLS = (
    "driftmend.dev/",
    "pulumi.com/",
    "cli-utils.sigs.k8s.io/",
    "client.lifecycle.config.k8s.io/",
    "kapp.k14s.io/delete-strategy",
)
_ABOUT_CONTENT = (SECRET_PATHS, LISTED)


def is_frozen(intent: Json) -> bool:
    return bool(asking_for(Effect.CREATE_ONLY, intent) or asking_for(Effect.SKIP, intent))


def as_it_is(intent: Json, ours: Json) -> Json:
    """The desired state that changes only our labels and annotations. `ours` is what we hold."""
    sent = deepcopy(ours) | {name: intent[name] for name in ("apiVersion", "kind")}
    wanted, metadata = intent["metadata"], sent.setdefault("metadata", {})
    for name in ("name", "namespace", "ownerReferences"):
        metadata.pop(name, None)
        if name in wanted:
            metadata[name] = wanted[name]
    for section in ("labels", "annotations"):
        held = {k: v for k, v in dig_as(dict, metadata, section).items() if not _follows_git(k)}
        fresh = {k: v for k, v in dig_as(dict, wanted, section).items() if _follows_git(k)}
        if held or fresh:
            metadata[section] = held | fresh
    return sent


def without_last_apply(live: Json) -> Json:
    """An adoption removes what kubectl last applied and the desired state lacks: here, all."""
    annotations = dig_as(dict, live, "metadata", "annotations")
    rest = {name: value for name, value in annotations.items() if name != LAST_APPLIED}
    return live | {"metadata": live["metadata"] | {"annotations": rest}}


def _follows_git(name: str) -> bool:
    return name in OPTIONS or (name.startswith(_FOR_TOOLS) and name not in _ABOUT_CONTENT)
