import pytest

from driftmend.core.objects.identity import Key
from driftmend.core.problems import Reason
from tests.operators.objects import NOT_READY, awaited, named, only_problem, plan, shown
from tests.support.pure import key, live

TUNING = live("v1", "ConfigMap", "tuning", data={"a": "1"})
CLASS = {"apiVersion": "storage.k8s.io/v1", "kind": "StorageClass", "metadata": {"name": "fast"}}


@pytest.mark.parametrize(
    ("kind", "program", "value"),
    [
        ("Case", "ConfigMap.get('t', 'tuning').data['a']", "1"),
        ("Case", "ConfigMap.get('t', Output.concat('shop/', 'tuning')).id", "shop/tuning"),
        ("Case", "k8s.storage.v1.StorageClass.get('c', 'fast').provisioner", "disks"),
        (
            "Case",
            "CustomResource.get('p', 'backup.example/v1', 'Plan', 'nightly').status['x']",
            "y",
        ),
        ("Wide", "ConfigMap.get('t', 'shop/tuning').metadata.namespace", "shop"),
    ],
)
def test_get_reads_a_live_object_whatever_its_health(cases, kind, program, value):
    world = [TUNING, CLASS | {"provisioner": "disks"}, plan(x="y", **NOT_READY)]
    render = cases("shows", program, world, kind)
    assert (shown(render), render.partial, len(render.report.reads)) == (value, False, 1)


def test_a_missing_object_or_key_is_a_named_wait(cases):
    program = "ConfigMap.get('t', 'tuning').data['b']"
    missing = cases("shows", program)
    assert missing.partial
    assert awaited(named(missing)["shown"].awaits) == ["ConfigMap shop/tuning to exist"]
    assert awaited(cases("shows", program, [TUNING]).report.awaits) == [
        "data.b of ConfigMap shop/tuning"
    ]


def test_depends_on_a_missing_object_holds_the_child(cases):
    program = "ConfigMap('a', opts=ResourceOptions(depends_on=[ConfigMap.get('t', 'tuning')]))"
    assert named(cases("evaluate", program))["a"].awaits
    assert not named(cases("evaluate", program, [TUNING]))["a"].awaits


def test_what_is_secret_where_it_is_read_stays_secret(cases):
    marked = live("v1", "ConfigMap", "tuning", data={"a": "1", "b": "2"}).manifest
    marked["metadata"]["annotations"] = {"driftmend.dev/secret-paths": '[["data","a"]]'}
    world = [marked, live("v1", "Secret", "login", data={"a": "eA=="})]

    def is_secret(program):
        return bool(named(cases("shows", program, world))["shown"].secret)

    assert is_secret("Secret.get('s', 'login').data['a']")
    assert is_secret("ConfigMap.get('t', 'tuning').data['a']")
    assert not is_secret("ConfigMap.get('t', 'tuning').data['b']")
    assert not is_secret("Secret.get('s', 'login').metadata.name")


def test_a_render_that_fails_still_says_what_it_read(cases):
    render = cases("shows", "ConfigMap.get('t', 'tuning').data.apply(lambda d: d['b'])", [TUNING])
    assert "KeyError" in only_problem(render).message
    assert render.report.reads == (key("ConfigMap", "tuning"),)


@pytest.mark.parametrize(
    ("kind", "program", "words"),
    [
        ("Case", "ConfigMap.get('t', 'other/tuning')", "other/tuning is outside the namespace"),
        ("Case", "ConfigMap.get('t', 'a/b/c')", "must be NAME or NAMESPACE/NAME"),
        ("Case", "ConfigMap.get('t', '')", "must be NAME or NAMESPACE/NAME"),
        ("Case", "ConfigMap.get('t', '..')", "a name cannot be"),
        ("Case", "ConfigMap.get('t', Output.secret('a'))", "cannot be secret"),
        ("Case", "k8s.core.v1.Service.get('s', 'web')", 'add "v1/Service" to reads'),
        ("Case", "random.RandomId.get('r', 'a')", "only Kubernetes objects"),
        ("Case", "k8s.core.v1.Service(pulumi.get_stack())", "get_stack() is shop.it"),
        ("Wide", "ConfigMap.get('t', 'tuning')", "write NAMESPACE/tuning"),
        ("Wide", "ConfigMap('a')", "needs metadata.namespace"),
        ("Wide", "ConfigMap('a', metadata={'namespace': '../b'})", "a name cannot be"),
        ("Wide", "binding('admin')", "grants admin, which is not in binds"),
    ],
)
def test_what_a_kind_may_not_reach_is_refused(cases, kind, program, words):
    problem = only_problem(cases("evaluate", program, kind=kind))
    assert words in problem.message
    assert problem.reason is Reason.UNSUPPORTED_RESOURCE
    assert problem.origin.file.endswith("cases.py")


def test_a_cluster_scoped_resource_has_children_anywhere(cases):
    namespace = "k8s.core.v1.Namespace(pulumi.get_stack(), metadata={'namespace': 'ignored'})"
    render = cases("evaluate", f"{namespace}, binding('view')", kind="Wide")
    assert [intent.key for intent in render.intents] == [
        Key("", "Namespace", "", "it"),
        Key("rbac.authorization.k8s.io", "RoleBinding", "a", "b"),
    ]
    collected = ["ownerReferences" in each.manifest["metadata"] for each in render.intents]
    assert collected == [False, True]
    assert shown(cases("shows", "f'{it.uid}[{it.namespace}]'", kind="Wide")) == "its-uid[]"


def test_config_is_explained(cases):
    message = only_problem(cases("evaluate", "pulumi.Config().require('size')")).message
    assert message.startswith("a stack has no Pulumi config; make size a field of its spec")
