"""Why an owner is not synced: the reasons of `Synced`, each with its remedy."""

from dataclasses import replace

from driftmend.core.objects.annotations import HOLD, MODE, SUSPEND
from driftmend.core.objects.identity import BUILT_IN_OWNERS, CHART, CONFIG_MAP, SECRET
from driftmend.core.objects.owner import Owner
from driftmend.core.objects.paths import dig_as
from driftmend.core.problems import Reason
from driftmend.core.status.stored import StoredProblem, stored_condition, stored_problems
from driftmend.core.wording import short
from driftmend.view.cause import Cause, Suspects, driftmend, ended, kubectl, sentence
from driftmend.view.foreign_messages import ESCALATION, FORBIDDEN, LOGIN_REFUSED
from driftmend.view.prune_causes import prune_cause
from driftmend.view.workload_causes import quota_cause

_PLAIN: dict[str, tuple[str, str]] = {
    Reason.INVALID_MANIFEST: ("has an invalid manifest", "Correct it and commit."),
    Reason.RENDER_FAILED: (
        "is not rendered, as its code failed",
        "Fix that line, or the spec that leads to it. `driftmend render` runs a stack offline.",
    ),
    Reason.UNSUPPORTED_RESOURCE: (
        "renders a resource that is not allowed",
        "Change the stack as the error says.",
    ),
    Reason.APPLY_FAILED: (
        "cannot apply a child",
        "Remove the cause; it is retried automatically. Test a change with `driftmend preview`.",
    ),
    Reason.OWNED_BY_OTHER: (
        "declares an object that it does not own",
        "Rename one of the two, or hand the object over.",
    ),
    Reason.IMMUTABLE_FIELD: (
        "would change an immutable field",
        "Undo that change, or let the object be recreated.",
    ),
    Reason.POLICY_VIOLATION: (
        "violates a mandatory policy",
        "Change the manifest to meet the policy, or make it advisory in --policy-config.",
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
        "is in observe mode, and has found drift",
        f"To have it corrected, remove the annotation {MODE} from it or from its GitSync.",
    ),
}
_OF_CHARTS: dict[str, tuple[str, str]] = {
    Reason.SOURCE_UNAVAILABLE: (
        "cannot get its chart or its values",
        "Check its spec, then try again with {}.",
    ),
    Reason.RENDER_FAILED: (
        "is not rendered",
        "Correct the values or the chart. `driftmend render` tries them without a cluster.",
    ),
}
_OF_FILES: dict[str, tuple[str, str]] = {
    Reason.UNSUPPORTED_RESOURCE: (
        "has a resource that is not supported",
        "Change it as the error says, and commit.",
    ),
    Reason.SOURCE_UNAVAILABLE: (
        "cannot fetch a source that a file refers to",
        "Check that line, then try again with {}.",
    ),
    Reason.DEPENDENCY_NOT_READY: (
        "waits for a source",
        "If no other GitSync is about to read that source, commit it or correct the name.",
    ),
}
"""For a problem at a place in a GitSync's or a Chart's files."""


def sync_cause(owner: Owner) -> Cause:
    """Tells the problem that `Synced` has its reason from."""
    synced = stored_condition(owner, "Synced")
    same = (each for each in stored_problems(owner) if each.reason == synced.reason)
    return problem_cause(owner, next(same, StoredProblem(synced.reason, synced.message)))


def problem_cause(owner: Owner, problem: StoredProblem) -> Cause:
    cause = (
        _by_related_data(owner, problem)
        or _by_foreign_words(owner, problem)
        or _by_reason(owner, problem)
    )
    named = [*filter(None, (problem.subject, problem.related)), *(cause.suspects.objects or ())]
    return replace(cause, suspects=Suspects(named))


def _by_related_data(owner: Owner, problem: StoredProblem) -> Cause | None:
    key, related = owner.key, problem.related
    if problem.policy:
        return Cause(
            f"The mandatory policy {problem.policy} blocks {problem.subject or key}: "
            + ended(problem.message),
            _PLAIN[Reason.POLICY_VIOLATION][1],
        )
    if problem.reason == Reason.HOOK_FAILED:
        return Cause(f"{key} has stopped: {ended(problem.message)}", sentence(problem.remedy))
    if problem.reason == Reason.APPLY_FAILED and related and problem.remedy:
        failure = ended(str(replace(problem, remedy="")))
        return Cause(f"{key} cannot apply a child: {failure}", sentence(problem.remedy))
    if problem.reason == Reason.DEPENDENCY_NOT_READY and problem.remedy and problem.subject:
        return prune_cause(owner)
    is_stack = key.group_kind not in BUILT_IN_OWNERS
    if problem.reason == Reason.DEPENDENCY_NOT_READY and related and is_stack:
        return Cause(
            f"{key} waits for a dependency: {ended(problem.message)}",
            f"It continues by itself once that is available. See {kubectl('describe', related)}.",
        )
    if problem.field and related and related.kind in (SECRET.kind, CONFIG_MAP.kind):
        return Cause(
            f"{key} needs {related}, which does not exist.",
            f"Create that {related.kind} or correct {problem.field}, "
            f"then run {driftmend('trigger', key)}.",
        )
    return None


def _by_foreign_words(owner: Owner, problem: StoredProblem) -> Cause | None:
    """What the API server or git has answered."""
    key, message = owner.key, problem.message
    if found := FORBIDDEN.search(message):
        what = f"{found['verb']} {found['plural']}.{found['group']}".rstrip(".")
        namespace = found["namespace"]
        place, role = (f"in {namespace}", "Role") if namespace else ("cluster-wide", "ClusterRole")
        grant = f"Bind a {role} that allows it to that user"
        if found["verb"] == "impersonate" and namespace:
            grant = f"Bind the ClusterRole driftmend-tenant to that user in {namespace}"
        return Cause(
            f"{key} lacks a permission: {found['user']} may not {what} {place}.",
            f"{grant}, then run {driftmend('trigger', key)}.",
        )
    if found := ESCALATION.search(message):
        binds = "" if key.group_kind in BUILT_IN_OWNERS else ", or name the role in binds of @stack"
        return Cause(
            f"{key} would grant permissions that {found['user']} lacks: {ended(message)}",
            f"Bind a role with those permissions to that user{binds}.",
        )
    if problem.reason == Reason.SOURCE_UNAVAILABLE and LOGIN_REFUSED.search(message):
        secret = dig_as(str, owner.spec, "secretRef", "name")
        home = dig_as(str, owner.spec, "secretRef", "namespace") or key.namespace
        server = "chart's source" if key.group_kind == CHART.group_kind else "Git server"
        remedy = (
            f"Put valid credentials into Secret {home}/{secret}"
            if secret
            else "Name a Secret with credentials in spec.secretRef"
        )
        return Cause(
            f"The {server} does not accept the credentials of {key}: {ended(message)}",
            f"{remedy}, then run {driftmend('trigger', key)}.",
        )
    namespace = (problem.subject or key).namespace
    return quota_cause(f"{key} cannot create its children", namespace, message)


def _by_reason(owner: Owner, problem: StoredProblem) -> Cause:
    key, text = owner.key, ended(str(problem))
    special = _OF_FILES if problem.origin and key.group_kind in BUILT_IN_OWNERS else {}
    special = special | (_OF_CHARTS if key.group_kind == CHART.group_kind else {})
    if problem.reason in special:
        lead, remedy = special[problem.reason]
        return Cause(f"{key} {lead}: {text}", remedy.format(driftmend("trigger", key)))
    match problem.reason:
        case Reason.SOURCE_UNAVAILABLE:
            return Cause(
                f"{key} cannot fetch from Git: {text}",
                f"Check spec.repo and spec.ref, then try again with {driftmend('trigger', key)}.",
            )
        case Reason.PRUNE_HELD:
            remedy = problem.remedy and f"{sentence(problem.remedy)} "
            return Cause(
                f"{key} holds back a prune: {ended(problem.message)}",
                f"{remedy}To keep the objects, bring them back in Git.",
            )
        case Reason.WINDOW_CLOSED:
            return Cause(
                f"{key} is outside its sync windows: {ended(problem.message)}",
                f"Wait, or override the window once with {driftmend('trigger --force', key)}.",
            )
        case Reason.ROLLED_BACK:
            held = owner.annotation(HOLD)
            return Cause(
                f"{key} is rolled back: it is {f'held at commit {short(held)}.' if held else text}",
                f"Once the fix is in Git, follow Git again with {driftmend('resume', key)}.",
            )
        case Reason.SUSPENDED:
            who = problem.related or (None if owner.annotation(SUSPEND) is None else key)
            command = driftmend("resume", who) if who else "`driftmend resume` on what is suspended"
            return Cause(text, f"Resume it with {command}.")
    unknown = "is not synced", f"See {driftmend('status', key)}."
    lead, remedy = _PLAIN.get(problem.reason, unknown)
    return Cause(f"{key} {lead}: {text}", remedy)
