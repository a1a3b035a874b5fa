import pytest

from tests.stacks.rendering import resource, stack_file
from tests.support.served import serve

HTTP = {"name": "http", "containerPort": 80}
SHAPES = [
    "EnvFromSource",
    "EnvVarSource",
    "PodSecurityContext",
    "SecurityContext",
    "Toleration",
    "Volume",
    "VolumeMount",
]


@pytest.fixture(scope="module")
def modules(cluster):
    with serve(cluster, stack_file("module")["module"]) as (kind,):
        yield kind


def checking(port, *ports):
    return {"healthCheck": {"path": "/", "port": port}, "ports": list(ports)}


@pytest.mark.parametrize(
    ("spec", "fault"),
    [
        (checking("http", {"containerPort": 81}, HTTP), None),
        (checking(80, {"containerPort": 80, "name": None}), None),
        ({"healthCheck": None, "ports": None, "env": None, "workerSettings": None}, None),
        ({"ports": [HTTP, {"containerPort": 80, "protocol": "UDP"}]}, None),
        (checking("web", HTTP), "spec.healthCheck.port is web; it must be one of the TCP ports"),
        (checking(81, HTTP), "spec.healthCheck.port is 81"),
        (checking("http", HTTP | {"protocol": "UDP"}), "spec.healthCheck.port is http"),
        (checking("http") | {"ports": None}, "spec.healthCheck.port is http"),
        ({"ports": [HTTP, {"containerPort": 80}]}, "spec.ports[1] has the same containerPort"),
        ({"ports": [HTTP, HTTP | {"containerPort": 81}]}, "spec: two ports are named http"),
        ({"ports": [HTTP | {"name": "80"}]}, 'spec.ports[0].name is "80"'),
        ({"podLabels": {"driftmend.dev/module": "x"}}, "spec.podLabels: driftmend.dev/module is"),
        ({"env": [{"name": "A", "value": 1}]}, "spec.env[0].value is 1; it must be a string, so"),
        ({"workerSettings": {"replicas": -1}}, "spec.workerSettings.replicas is -1"),
    ],
)
def test_git_and_kubectl_get_the_same_verdict(modules, stacks, spec, fault):
    owner = resource("Module", **spec)
    status, answer = modules.apply(owner)
    assert (status == 201) == (fault is None), answer
    assert [each[: len(fault)] for each in stacks.faults(owner)] == ([fault] if fault else [])


@pytest.mark.parametrize(
    ("spec", "fault"),
    [
        (
            {"volumes": [{"name": "a", "projected": {"sources": [{"secret": {"nmae": "a"}}]}}]},
            "spec.volumes[0].projected.sources[0].secret.nmae is not a field; did you mean name?",
        ),
        (
            {"volumes": [{"name": "a", "empty_dir": {}}]},
            "spec.volumes[0].empty_dir is not a field; did you mean emptyDir?",
        ),
        (
            {"volumeMounts": [{"name": "a", "mountpath": "/a"}]},
            "spec.volumeMounts[0].mountpath is not a field; did you mean mountPath?",
        ),
        (
            {"env": [{"name": "A", "valueFrom": {"secretRef": {}}}]},
            "spec.env[0].valueFrom.secretRef is not a field; did you mean secretKeyRef?",
        ),
        (
            {"securityContext": {"runAsNonroot": True}},
            "spec.securityContext.runAsNonroot is not a field; did you mean runAsNonRoot?",
        ),
    ],
)
def test_a_misspelt_field_is_found_at_any_depth(stacks, spec, fault):
    assert stacks.faults(resource("Module", **spec)) == [fault]


def test_every_field_that_the_server_knows_in_a_pod_is_taken(cluster):
    schemas = cluster.request("GET", "/openapi/v3/api/v1")[1]["components"]["schemas"]
    known = {name.rpartition(".")[2]: each.get("properties", {}) for name, each in schemas.items()}
    fields_of = stack_file("module")["fields_of"]
    pending, seen = list(SHAPES), set()
    while pending:
        seen.add(shape := pending.pop())
        assert known[shape].keys() <= fields_of(shape).keys(), shape
        inner = (fields_of(shape)[name] for name in known[shape])
        pending.extend(set(filter(None, inner)) - seen)
    assert len(seen) > 60


def test_empty_fields_render_as_if_they_were_absent(stacks):
    lists = ["command", "args", "ports", "env", "envFrom", "volumes", "imagePullSecrets"]
    workers = {"resources": {"limits": {}}, "nodeSelector": {}, "tolerations": []}
    empty = {name: [] for name in lists} | {"securityContext": {}, "podAnnotations": {}}
    owner = resource("Module", **empty, workerSettings=workers)
    assert stacks.children(owner) == stacks.children(resource("Module"))
