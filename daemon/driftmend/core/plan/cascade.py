"""How an object is deleted, which decides what becomes of its pods and PVCs."""

from driftmend.core.diff.ignore import calls_for_replacement
from driftmend.core.diff.options import Effect, asking_for
from driftmend.core.diff.rejection import REPLACE
from driftmend.core.objects.health import DAEMON_SET, DEPLOYMENT, STATEFUL_SET
from driftmend.core.objects.identity import GroupKind, Json
from driftmend.core.objects.ownership import annotation
from driftmend.core.objects.paths import dig, dig_as
from driftmend.core.objects.protection import propagation_asked
from driftmend.core.plan.plan import Op, Step

ORPHAN, FOREGROUND, BACKGROUND = "Orphan", "Foreground", "Background"

_ADOPT_PODS = frozenset({STATEFUL_SET, DAEMON_SET, GroupKind("apps", "ReplicaSet")})


def propagation(step: Step) -> str:
    """A workload that is replaced leaves its pods running, if the new one can take them over."""
    assert step.live is not None
    old = step.live.manifest
    if step.op is Op.DELETE:
        return propagation_asked(old) or (FOREGROUND if step.reach.cleanup_below else BACKGROUND)
    assert step.intent is not None
    if step.key.group_kind == DEPLOYMENT:
        return ORPHAN
    adopts = step.key.group_kind in _ADOPT_PODS and _can_adopt(step.intent.manifest, old)
    return ORPHAN if adopts else BACKGROUND


def may_replace(step: Step, manifest: Json) -> bool:
    """Whether the object is deleted and recreated if it cannot be updated."""
    own = annotation(manifest, REPLACE)
    if own is None and step.phases:  # Helm and Argo CD make every hook anew
        return True
    is_allowed = bool(asking_for(Effect.REPLACE, manifest)) if own is None else own == "true"
    return is_allowed or calls_for_replacement(manifest, [change.path for change in step.changes])


def restarts_pods(step: Step) -> bool:
    if step.key.group_kind not in (DEPLOYMENT, STATEFUL_SET, DAEMON_SET):
        return False
    if step.op is Op.REPLACE and propagation(step) != ORPHAN:
        return True
    touches_template = any(change.path.startswith("spec.template") for change in step.changes)
    return step.op in (Op.UPDATE, Op.REPLACE) and touches_template


def pod_labels(workload: Json) -> Json:
    return dig_as(dict, workload, "spec", "template", "metadata", "labels")


def deletes_its_claims(manifest: Json) -> bool:
    policy = dig(manifest, "spec", "persistentVolumeClaimRetentionPolicy", "whenDeleted")
    return policy == "Delete" and bool(_claim_templates(manifest))


def _can_adopt(new: Json, old: Json) -> bool:
    """A StatefulSet is stuck on a pod that it does not select, or that lacks one of its PVCs."""
    is_selected = selects(dig_as(dict, new, "spec", "selector"), pod_labels(old))
    return is_selected and _claim_templates(new) <= _claim_templates(old)


def _claim_templates(manifest: Json) -> set[str]:
    templates = dig_as(list, manifest, "spec", "volumeClaimTemplates")
    return {dig_as(str, template, "metadata", "name") for template in templates}


def selects(selector: Json, labels: Json) -> bool:
    def holds(term: Json) -> bool:
        name, operator = dig_as(str, term, "key"), dig_as(str, term, "operator")
        if operator in ("In", "NotIn"):
            return (labels.get(name) in dig_as(list, term, "values")) == (operator == "In")
        return (name in labels) == (operator == "Exists")

    matches = dig_as(dict, selector, "matchLabels").items() <= labels.items()
    return matches and all(map(holds, dig_as(list, selector, "matchExpressions")))
