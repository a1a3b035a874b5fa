"""Seeded sequences of edits to built-in and custom objects. Some are invalid, as people's are."""

import random
from collections.abc import Iterator, Mapping
from copy import deepcopy
from typing import Any, NamedTuple

from tests.support.manifests import IMAGE, Object, configmap, crd, deployment, manifest, service

GONE = object()
Choices = Mapping[str, list[Any]]
"""The values that a field may take, by its dotted path. Each field may also be dropped."""


class Subject(NamedTuple):
    base: Object
    choices: Choices


def edited(rng: random.Random, body: Object, choices: Choices) -> Object:
    body = deepcopy(body)
    for path in rng.sample(sorted(choices), min(len(choices), rng.randint(1, 4))):
        *above, last = (int(part) if part.isdecimal() else part for part in path.split("."))
        holder: Any = body
        for part in above:
            if isinstance(part, str) and holder.get(part) is None:
                holder[part] = {}
            holder = holder[part]
        value = rng.choice([*choices[path], GONE])
        if value is GONE:
            holder.pop(last, None)
        else:
            holder[last] = deepcopy(value)
    return body


def subjects(group: str) -> Iterator[Subject]:
    """The custom kinds are those of `definitions(group)`."""
    app = deployment("a")
    template, selector = app["spec"]["template"], app["spec"]["selector"]
    yield Subject(app, _pod("spec.template") | _DEPLOYMENT)
    yield Subject(app | {"kind": "StatefulSet"}, _pod("spec.template") | _STATEFUL_SET)
    once = template | {"spec": template["spec"] | {"restartPolicy": "Never"}}
    nightly = {"schedule": "0 0 29 2 *", "jobTemplate": {"spec": {"template": once}}}
    yield Subject(_made("batch/v1", "CronJob", nightly), _pod("spec.jobTemplate.spec.template"))
    yield Subject(service("a"), _SERVICE)
    yield Subject(configmap("a"), _METADATA | {"data": _MAPS, "binaryData": _ENCODED})
    yield Subject(manifest("v1", "Secret", "a", None), _METADATA | {"data": _ENCODED})
    yield Subject(manifest("v1", "ServiceAccount", "a", None), _ACCOUNT)
    yield Subject(manifest("rbac.authorization.k8s.io/v1", "Role", "a", None), _ROLE)
    yield Subject(_made("networking.k8s.io/v1", "NetworkPolicy", {"podSelector": {}}), _NETWORK)
    yield Subject(_made("policy/v1", "PodDisruptionBudget", {"selector": selector}), _BUDGET)
    yield Subject(_made(f"{group}/v1", "Typed", {}), _CUSTOM)
    yield Subject(_made(f"{group}/v1", "Untyped", {}), _CUSTOM | {"spec.any": _ANYTHING})


def definitions(group: str) -> list[Object]:
    text = {"type": "string"}
    texts = {"type": "object", "additionalProperties": text}
    part = {"type": "object", "required": ["name"], "properties": {"name": text, "tags": texts}}
    keyed = {"x-kubernetes-list-type": "map", "x-kubernetes-list-map-keys": ["name"]}
    fields = {
        "tags": texts,
        "loose": texts | {"nullable": True},
        "atomic": texts | {"x-kubernetes-map-type": "atomic"},
        "size": {"type": "integer", "default": 3},
        "parts": {"type": "array", "items": part} | keyed,
        "hosts": {"type": "array", "items": text, "x-kubernetes-list-type": "set"},
        "args": {"type": "array", "items": text},
    }
    inner = {"type": "object", "properties": fields}
    spec = {"type": "object", "properties": fields | {"inner": inner}}
    typed = crd(group, "Typed")
    schema = {"type": "object", "properties": {"spec": spec}}
    typed["spec"]["versions"][0]["schema"] = {"openAPIV3Schema": schema}
    return [typed, crd(group, "Untyped")]


def _made(api_version: str, kind: str, spec: Object) -> Object:
    return manifest(api_version, kind, "a", None, spec=spec)


def _named(*names: str, **rest: Any) -> list[Object]:
    return [{"name": name, **rest} for name in names]


def _pod(at: str) -> dict[str, list[Any]]:
    probes = [{"httpGet": {"port": 80}}, {"tcpSocket": {"port": 80}}, {"exec": {"command": ["a"]}}]
    from_pod = {"fieldRef": {"fieldPath": "metadata.name"}}
    container = {
        "args": _LISTS,
        "env": [
            *([], None, _named("A", "B", value="1"), _named("B", "A", value="2")),
            *(_named("A", valueFrom=from_pod), _named("A", value=""), _named("B")),
        ],
        "livenessProbe": [*probes, probes[0] | {"periodSeconds": 3}, None],
        "ports": [[], _named("a", containerPort=80), _named("a", containerPort=81)],
        "resources": [{}, None, {"limits": {}}, {"limits": {"cpu": "2000m", "memory": "1Gi"}}],
        "securityContext": [{}, {"runAsUser": 0}, {"capabilities": {"drop": ["ALL"]}}],
    }
    pod = {
        "affinity": [{}, None, {"nodeAffinity": {}}],
        "initContainers": [[], _named("i", "j", image=IMAGE), _named("j", "i", image=IMAGE)],
        "nodeSelector": _MAPS,
        "securityContext": [{}, None, {"fsGroup": 1}, {"seccompProfile": {"type": "Unconfined"}}],
        "tolerations": [[], [{"operator": "Exists"}]],
        "volumes": [
            *(
                [],
                _named("v"),
                _named("v", emptyDir={}),
                _named("v", emptyDir={"medium": "Memory"}),
            ),
            *(_named("v", "w", configMap={"name": "a"}), _named("v", secret={"secretName": "a"})),
        ],
    }
    return (
        {f"{at}.spec.containers.0.{name}": values for name, values in container.items()}
        | {f"{at}.spec.{name}": values for name, values in pod.items()}
        | {f"{at}.metadata.annotations": _MAPS, f"{at}.metadata.creationTimestamp": [None]}
    )


_MAPS = [{}, None, {"a": "1"}, {"a": "2", "b.c/d": ""}, {"b": "1"}]
_LISTS = [[], None, ["a"], ["a", "b"], ["b", "a"]]
_ENCODED = [{}, None, {"x": "MQ=="}, {"x": "Mg==", "y": ""}]
_ANYTHING = [{}, [], "text", 0, 1.5, False, {"a": {}}, {"a": {"b": 1}}, {"a": []}, [{"a": 1}]]
_METADATA = {"metadata.labels": _MAPS, "metadata.annotations": _MAPS}
_DEPLOYMENT = {
    "spec.minReadySeconds": [0, 1],
    "spec.revisionHistoryLimit": [0, 3, None],
    "spec.strategy": [
        *({}, {"type": "Recreate"}, {"type": "Recreate", "rollingUpdate": None}),
        *({"type": "RollingUpdate"}, {"rollingUpdate": {"maxSurge": 2}}),
    ],
}
_STATEFUL_SET = {
    "spec.ordinals": [{}, {"start": 1}],
    "spec.updateStrategy": [{}, {"type": "OnDelete"}, {"rollingUpdate": {"partition": 1}}],
}
_SERVICE = {
    "spec.type": ["ClusterIP", "NodePort", "LoadBalancer"],
    "spec.clusterIP": ["", None],
    "spec.externalTrafficPolicy": ["Local", "Cluster"],
    "spec.selector": _MAPS,
    "spec.sessionAffinity": ["ClientIP", "None"],
    "spec.ports": [
        *(_named("http", port=80), _named("http", port=81), _named("web", port=80, targetPort=8)),
        [*_named("b", port=81), *_named("http", port=80, targetPort="a")],
    ],
}
_ACCOUNT = _METADATA | {
    "automountServiceAccountToken": [True, False, None],
    "imagePullSecrets": [[], _named("a"), _named("b", "a")],
    "secrets": [[], _named("a"), _named("b", "a")],
}
_RULE = {"apiGroups": [""], "resources": ["pods"], "verbs": ["get"]}
_ROLE = {"rules": [[], None, [_RULE], [_RULE | {"resourceNames": []}, _RULE]]}
_NETWORK = {
    "spec.podSelector": [{}, {"matchLabels": {}}, {"matchLabels": {"a": "1"}}],
    "spec.ingress": [[], [{}], [{"from": [{"podSelector": {}}]}], [{"ports": [{"port": 80}]}]],
    "spec.egress": [[], [{}]],
    "spec.policyTypes": [["Ingress"], ["Ingress", "Egress"]],
}
_BUDGET = {
    "spec.minAvailable": [0, "50%", None],
    "spec.maxUnavailable": [1, None],
    "spec.selector": [{}, {"matchLabels": {"a": "1"}}],
}
_FIELDS = {
    **dict.fromkeys(("tags", "loose", "atomic"), _MAPS),
    **dict.fromkeys(("hosts", "args"), _LISTS),
    "size": [0, 1, None],
    "parts": [[], _named("a", "b"), _named("b", "a", tags={"a": "1"}), _named("a", tags={})],
}
_CUSTOM = {
    **{f"{at}.{name}": values for at in ("spec", "spec.inner") for name, values in _FIELDS.items()},
    "spec.inner": [{}],
    "spec": [{}],
}
