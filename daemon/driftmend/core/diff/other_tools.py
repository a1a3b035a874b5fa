"""Objects that Flux or Argo CD manage."""

from driftmend.core.objects.identity import Json
from driftmend.core.objects.managed import ABSENT, Field, entries, field_of, value_at

_MARKS = {
    "Flux": [
        field_of("metadata", "labels", f"{controller}.toolkit.fluxcd.io/{part}")
        for controller in ("kustomize", "helm")
        for part in ("name", "namespace")
    ],
    "Argo CD": [
        field_of("metadata", "annotations", "argocd.argoproj.io/tracking-id"),
        field_of("metadata", "labels", "argocd.argoproj.io/instance"),
    ],
}
_MANAGERS = {
    "kustomize-controller": "Flux",
    "helm-controller": "Flux",
    "argocd-controller": "Argo CD",
    "argocd-application-controller": "Argo CD",
}


def managing_tool(live: Json) -> str | None:
    for tool, marks in _MARKS.items():
        if any(value_at(live, mark) is not ABSENT for mark in marks):
            return tool
    return next((_MANAGERS[e["manager"]] for e in entries(live) if is_other_tool(e)), None)


def is_other_tool(entry: Json) -> bool:
    return entry.get("manager") in _MANAGERS


def tracking_marks(live: Json) -> set[Field]:
    """An adoption removes these, so that the other tool does not prune what is now ours."""
    marks = (mark for marks in _MARKS.values() for mark in marks)
    return {mark for mark in marks if value_at(live, mark) is not ABSENT}
