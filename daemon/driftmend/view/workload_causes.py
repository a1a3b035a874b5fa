"""Why a pod or a workload does not come up."""

from driftmend.core.objects.health import condition
from driftmend.core.objects.identity import Json, Key
from driftmend.core.objects.needs import needs_of
from driftmend.core.objects.paths import dig, dig_as
from driftmend.core.objects.pods import container_cause, containers_of
from driftmend.view import foreign_messages as foreign
from driftmend.view.cause import Cause, Suspects, ended, kubectl
from driftmend.view.pods import LONG_AFTER
from driftmend.view.rows import State
from driftmend.view.tree import Node

_PULLING = ("ErrImagePull", "ImagePullBackOff", "InvalidImageName", "ErrImageNeverPull")
_KINDS = {"secret": "Secret", "configmap": "ConfigMap"}
_IMAGE_FIELDS = r"image|pull|serviceaccount|registry|repository|\b(tag|version|digest)\b"
_INPUT_FIELDS = "secret|configmap|envfrom|volume"


def pod_cause(node: Node) -> Cause | None:
    """None while the pod is only starting, or is on its way out."""
    pod, key = node.manifest, node.key
    if pod is None or node.reason == "Terminating":
        return None
    if node.is_left_behind:
        state = f" ({node.message or node.reason})" if node.state is State.DEGRADED else ""
        return Cause(
            f"{key} still has an old template and is not ready{state}, so its StatefulSet waits "
            "for it and does not replace it.",
            f"Delete it with {kubectl('delete', key)}. It comes back with the current template.",
        )
    if absent := _absent_input(node):
        return absent
    if node.reason in _PULLING and (cause := _pull(node, pod)):
        return cause
    if node.reason == "Unschedulable":
        said = node.scrubbed(dig_as(str, condition(pod, "PodScheduled"), "message"))
        return Cause(
            f"No node can run {key}: {ended(foreign.PREEMPTION_NOTE.sub('', said))}",
            "Lower its resource requests, loosen its node selector and tolerations, or add a node.",
            Suspects(count=True),
        )
    if node.reason in ("OOMKilled", "CrashLoopBackOff", "Error") and containers_of(pod):
        return _crash(node, pod)
    told = (e.message for e in node.events if e.warning and e.reason != "FailedScheduling")
    if message := node.message or next(told, ""):
        return Cause(f"{key} is not ready: {ended(message)}", f"See {kubectl('describe', key)}.")
    return None


def workload_cause(node: Node) -> Cause | None:
    """Why it cannot make its pods."""
    short = (dig(node.manifest, "status", "replicas") or 0) < (node.desired or 1)
    refusals = [e.message for e in node.events if e.reason == "FailedCreate" and short]
    if node.reason == "FailedCreate":
        refusals.insert(0, node.message)
    if not refusals:
        return None
    return quota_cause(f"{node.key} cannot create pods", node.key.namespace, refusals[0]) or Cause(
        f"{node.key} cannot create pods: {ended(refusals[0])}",
        "Change the pods' settings, or whatever in the namespace refuses them.",
    )


def quota_cause(lead: str, namespace: str, message: str) -> Cause | None:
    if not (found := foreign.QUOTA.search(message)):
        return None
    quota = Key("", "ResourceQuota", namespace, found["name"])
    if found["how"] == "failed":
        return Cause(
            f"{lead}, as they lack what {quota} demands: {ended(found['detail'])}",
            "Set those requests and limits on every container.",
            Suspects([quota]),
        )
    return Cause(
        f"{lead}, as {quota} would be exceeded ({found['detail']}).",
        f"Ask for less, or raise the quota; {kubectl('describe', quota)} shows its use.",
        Suspects([quota], count=True),
    )


def _absent_input(node: Node) -> Cause | None:
    pod, messages = node.key, [node.message]
    if node.reason in ("ContainerCreating", "PodInitializing", "Pending"):
        messages += (e.message for e in node.events if e.warning and e.reason == "FailedMount")
    for message in messages:
        if found := foreign.NOT_FOUND.search(message):
            absent = Key("", _KINDS[found["kind"]], pod.namespace, found["name"])
            return Cause(
                f"{pod} cannot start, as {absent} does not exist.",
                f"Create that {absent.kind}, or correct its name. The pod then starts by itself.",
                Suspects([absent], _INPUT_FIELDS, absent.name),
            )
        if found := foreign.NO_KEY.search(message):
            kind = found["kind"]
            lacking = Key("", kind, pod.namespace, found["name"].rpartition("/")[2])
            return Cause(
                f"{pod} cannot start, as {kind} {found['name']} has no key {found['key']}.",
                f"Add the key to that {kind}, or correct its name.",
                Suspects([lacking], _INPUT_FIELDS, found["key"]),
            )
    return None


def _pull(node: Node, pod: Json) -> Cause | None:
    pulling = (c for c in containers_of(pod) if dig(c, "state", "waiting", "reason") in _PULLING)
    if (container := next(pulling, None)) is None:
        return None
    # While it backs off, an older kubelet keeps the registry's answer only in an Event.
    told = [node.scrubbed(dig_as(str, container, "state", "waiting", "message"))]
    told += (e.message for e in node.events if foreign.PULL_FAILED.search(e.message))
    answer = next(filter(None, (foreign.BEFORE_REGISTRY_ANSWER.sub("", t) for t in told)), "")
    image = dig_as(str, container, "image")
    logins = {name: dig(pod, "spec", name) for name in ("imagePullSecrets", "serviceAccountName")}
    return Cause(
        f"{node.key} cannot pull the image {node.scrubbed(image)}"
        + (f": {ended(answer)}" if answer else "."),
        "Correct the image's name or tag, or push it. A private registry needs imagePullSecrets.",
        Suspects(needs_of(pod | {"spec": logins}), _IMAGE_FIELDS, image),
    )


def _crash(node: Node, pod: Json) -> Cause:
    def end_of(container: Json) -> Json:
        ends = (dig(container, state, "terminated") for state in ("state", "lastState"))
        return next(filter(None, ends), {})

    def suspicion(container: Json) -> tuple[bool, bool, bool]:
        cause = container_cause(container, LONG_AFTER)
        is_named = cause is not None and node.scrubbed(cause.message) == node.message
        return is_named, not container.get("ready"), bool(end_of(container).get("exitCode"))

    container = max(containers_of(pod), key=suspicion)
    name, code = container["name"], end_of(container).get("exitCode")
    who = f"Container {name} of {node.key}"
    if node.reason == "OOMKilled":
        return _out_of_memory(who, node, pod, name)
    exit_code = "" if code is None else f" with exit code {code}"
    if node.reason == "Error":
        logs = kubectl("logs", node.key, f" -c {name}")
        return Cause(f"{who} failed{exit_code}.", f"Read its output with {logs}.")
    logs = kubectl("logs", node.key, f" -c {name} --previous")
    return Cause(f"{who} keeps crashing{exit_code}.", f"Read its last output with {logs}.")


def _out_of_memory(who: str, node: Node, pod: Json, container: str) -> Cause:
    specs = [*pod["spec"].get("initContainers", ()), *pod["spec"]["containers"]]
    limits = {spec["name"]: dig(spec, "resources", "limits", "memory") for spec in specs}
    lead = f"{who} is killed for running out of memory"
    if limit := limits.get(container):
        return Cause(
            f"{lead}, at its limit of {node.scrubbed(str(limit))}.",
            "Raise its memory limit, or find what uses so much.",
        )
    return Cause(
        f"{lead}; it has no limit, so its node ran out.",
        "Give it a memory request that covers what it uses.",
    )
