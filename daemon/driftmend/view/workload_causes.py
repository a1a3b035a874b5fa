"""Why a pod or a workload does not come up."""

import re

from driftmend.core.objects.health import condition
from driftmend.core.objects.identity import Json, Key
from driftmend.core.objects.paths import dig
from driftmend.view.cause import Cause, ended, kubectl
from driftmend.view.pods import containers_of
from driftmend.view.tree import Node

_ABSENT = re.compile(r'\b(secret|configmap) "([^"]+)" not found')
_NO_KEY = re.compile(r"couldn't find key (\S+) in (Secret|ConfigMap) (\S+)")
_QUOTA = re.compile(r"(exceeded|failed) quota: ([^,:\s]+)[,:] (.*)", re.DOTALL)
_PULLING = ("ErrImagePull", "ImagePullBackOff", "InvalidImageName", "ErrImageNeverPull")
_KINDS = {"secret": "Secret", "configmap": "ConfigMap"}


def pod_cause(node: Node) -> Cause | None:
    """None while the pod is only starting, or is on its way out."""
    pod, key = node.manifest, node.key
    if pod is None or node.reason == "Terminating":
        return None
    warnings = [event for event in node.events if event.warning]
    is_mounting = node.reason in ("ContainerCreating", "PodInitializing", "Pending")
    mounts = [e.message for e in warnings if e.reason == "FailedMount" and is_mounting]
    if absent := _absent_input(key, [node.message, *mounts]):
        return absent
    if node.reason in _PULLING:
        return _pull(node, pod)
    if node.reason == "Unschedulable":
        verdict = str(condition(pod, "PodScheduled").get("message", "")).split(" preemption:")[0]
        return Cause(
            f"No node can run {key}: {ended(verdict)}",
            "Lower its resource requests, loosen its node selector and tolerations, or add a node.",
        )
    if node.reason in ("OOMKilled", "CrashLoopBackOff", "Error"):
        return _crash(node, pod)
    told = (e.message for e in warnings if e.reason != "FailedScheduling")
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
    if not (found := _QUOTA.search(message)):
        return None
    quota = Key("", "ResourceQuota", namespace, found[2])
    if found[1] == "failed":
        return Cause(
            f"{lead}, as they lack what {quota} demands: {ended(found[3])}",
            "Set those requests and limits on every container.",
        )
    return Cause(
        f"{lead}, as {quota} would be exceeded ({found[3]}).",
        f"Ask for less, or raise the quota; {kubectl('describe', quota)} shows its use.",
    )


def _absent_input(pod: Key, messages: list[str]) -> Cause | None:
    for message in messages:
        if found := _ABSENT.search(message):
            absent = Key("", _KINDS[found[1]], pod.namespace, found[2])
            return Cause(
                f"{pod} cannot start, as {absent} does not exist.",
                f"Create that {absent.kind}, or correct its name. The pod then starts by itself.",
            )
        if found := _NO_KEY.search(message):
            return Cause(
                f"{pod} cannot start, as {found[2]} {found[3]} has no key {found[1]}.",
                f"Add the key to that {found[2]}, or correct its name.",
            )
    return None


def _pull(node: Node, pod: Json) -> Cause:
    container = next(
        each for each in containers_of(pod) if dig(each, "state", "waiting", "reason") in _PULLING
    )
    # While it backs off, an older kubelet keeps the registry's answer only in an Event.
    told = [dig(container, "state", "waiting", "message") or ""]
    told += (e.message for e in node.events if e.message.startswith("Failed to pull image"))
    answer = next(
        filter(None, (re.sub(r'^.*?"[^"]*"(: ErrImagePull)?:? ?', "", t) for t in told)), ""
    )
    return Cause(
        f"{node.key} cannot pull the image {container.get('image')}"
        + (f": {ended(answer)}" if answer else "."),
        "Correct the image's name or tag, or push it. A private registry needs imagePullSecrets.",
    )


def _crash(node: Node, pod: Json) -> Cause:
    def end_of(container: Json) -> Json:
        ends = (dig(container, state, "terminated") for state in ("state", "lastState"))
        return next(filter(None, ends), {})

    def suspicion(container: Json) -> tuple[bool, bool, bool]:
        named = node.message.startswith(f"container {container['name']} ")
        return named, not container.get("ready"), bool(end_of(container).get("exitCode"))

    container = max(containers_of(pod), key=suspicion)
    name, code = container["name"], end_of(container).get("exitCode")
    who = f"Container {name} of {node.key}"
    if node.reason == "OOMKilled":
        specs = [*pod["spec"].get("initContainers", ()), *pod["spec"]["containers"]]
        limit = next(
            (dig(s, "resources", "limits", "memory") for s in specs if s["name"] == name), None
        )
        return Cause(
            f"{who} is killed for running out of memory"
            + (
                f", at its limit of {limit}."
                if limit
                else "; it has no limit, so its node ran out."
            ),
            "Raise its memory limit, or find what uses so much."
            if limit
            else "Give it a memory request that covers what it uses.",
        )
    exit_code = "" if code is None else f" with exit code {code}"
    if node.reason == "Error":
        logs = kubectl("logs", node.key, f" -c {name}")
        return Cause(f"{who} failed{exit_code}.", f"Read its output with {logs}.")
    logs = kubectl("logs", node.key, f" -c {name} --previous")
    return Cause(f"{who} keeps crashing{exit_code}.", f"Read its last output with {logs}.")
