"""Why an owner's children are not as intended: the reasons of `Synced`, each with its remedy."""

import re

from driftmend.core.objects.annotations import MODE
from driftmend.core.objects.identity import Key
from driftmend.core.objects.owner import Owner
from driftmend.core.objects.paths import dig
from driftmend.core.problems import Reason
from driftmend.view.cause import Cause, driftmend, ended
from driftmend.view.statements import statements, verdicts
from driftmend.view.workload_causes import quota_cause

_RIGHT = re.compile(
    r'User "([^"]+)" cannot (\w+) resource "([^"]+)" in API group "([^"]*)"'
    r'(?: in the namespace "([^"]+)")?'
)
_LOGIN = re.compile(
    "authentication failed|needs credentials|permission denied \\(|returned error: 40[13]"
    "|invalid username or|access denied",
    re.IGNORECASE,
)
_NO_SECRET = re.compile(r"(Secret \S+), named in (\S+), does not exist")
_SUBJECT = re.compile(r"[A-Z]\w* ([^\s/]+)/\S+: ")
_SUSPENDED = re.compile(r"([A-Z]\w*) ([^\s/]+)/(\S+) is suspended")

_PLAIN: dict[str, tuple[str, str]] = {
    Reason.INVALID_MANIFEST: ("has an invalid manifest", "Correct it and commit."),
    Reason.RENDER_FAILED: (
        "is not rendered, as its code failed",
        "Mend that line, or the spec that leads to it. `driftmend render` runs a stack offline.",
    ),
    Reason.UNSUPPORTED_RESOURCE: ("makes what it may not", "Change the stack as that says."),
    Reason.APPLY_FAILED: (
        "cannot apply a child",
        "Remove the cause; it is tried again by itself. `driftmend preview` tries a change first.",
    ),
    Reason.OWNED_BY_OTHER: (
        "wants an object that is not its own",
        "Rename one of the two, or hand the object over.",
    ),
    Reason.IMMUTABLE_FIELD: (
        "would change a field that cannot change",
        "Undo that change, or let the object be made again.",
    ),
    Reason.SIGNATURE_INVALID: (
        "does not trust the newest commit",
        "Push a commit signed with a key in the Secret that spec.verify names.",
    ),
    Reason.DEPENDENCY_NOT_READY: (
        "waits for a dependency",
        "Ask `driftmend why` about what it waits for.",
    ),
    Reason.DRIFTED: (
        "only observes, and has found drift",
        f"To have it mended, remove the annotation {MODE} from it or from its GitSync.",
    ),
}


def sync_cause(owner: Owner) -> Cause:
    synced, key = owner.condition("Synced"), owner.key
    reason, message = synced["reason"], synced["message"]
    first = statements(message)[0]
    if particular := _particular(owner, reason, first):
        return particular
    match reason:
        case Reason.SOURCE_UNAVAILABLE:
            return Cause(
                f"{key} cannot fetch from Git: {ended(first)}",
                f"Check spec.repo and spec.ref, then try again with {driftmend('trigger', key)}.",
            )
        case Reason.PRUNE_HELD:
            what, _, remedy = first.partition("; ")
            remedy = f"{remedy[:1].upper()}{ended(remedy[1:])} " if remedy else ""
            return Cause(
                f"{key} holds back a prune: {ended(what)}",
                f"{remedy}To keep the objects, bring them back in Git.",
            )
        case Reason.WINDOW_CLOSED:
            return Cause(
                f"{key} is outside its sync windows: {ended(first)}",
                f"Wait, or override the window once with {driftmend('trigger --force', key)}.",
            )
        case Reason.ROLLED_BACK:
            return Cause(
                f"{key} is rolled back: it is {ended(first.partition(' until ')[0])}",
                f"Once Git is mended, follow it again with {driftmend('resume', key)}.",
            )
        case Reason.SUSPENDED if found := _SUSPENDED.match(first):
            named = Key("", *found.groups())
            who = key if named[1:] == key[1:] else named
            return Cause(ended(first), f"Let it go on with {driftmend('resume', who)}.")
    lead, remedy = _PLAIN.get(reason, ("is not synced", f"See {driftmend('status', key)}."))
    return Cause(f"{key} {lead}: {ended(first)}", remedy)


def _particular(owner: Owner, reason: str, message: str) -> Cause | None:
    key = owner.key
    if reason == Reason.POLICY_VIOLATION and (broken := verdicts(message)):
        verdict = broken[0]
        return Cause(
            f"The mandatory policy {verdict.policy} blocks {verdict.subject or key}: "
            + ended(verdict.message),
            "Change the manifest to meet the policy, or make it advisory in --policy-config.",
        )
    if found := _RIGHT.search(message):
        user, verb, plural, group, namespace = found.groups()
        what = f"{verb} {plural}{f'.{group}' if group else ''}"
        place, role = (f"in {namespace}", "Role") if namespace else ("cluster-wide", "ClusterRole")
        return Cause(
            f"{key} lacks a right: {user} may not {what} {place}.",
            f"Bind a {role} that allows it to that user, then run {driftmend('trigger', key)}.",
        )
    if found := _NO_SECRET.search(message):
        return Cause(
            f"{key} needs {found[1]}, which does not exist.",
            f"Create that Secret or correct {found[2]}, then run {driftmend('trigger', key)}.",
        )
    if reason == Reason.SOURCE_UNAVAILABLE and _LOGIN.search(message):
        secret = dig(owner.spec, "secretRef", "name")
        remedy = (
            f"Put a valid login into Secret {key.namespace}/{secret}"
            if secret
            else "Name a Secret with a login in spec.secretRef"
        )
        return Cause(
            f"The Git server does not accept the credentials of {key}: {ended(message)}",
            f"{remedy}, then run {driftmend('trigger', key)}.",
        )
    subject = _SUBJECT.search(message)
    namespace = subject[1] if subject else key.namespace
    return quota_cause(f"{key} cannot create its children", namespace, message)
