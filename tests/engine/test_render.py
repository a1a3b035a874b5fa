"""A stack means here what it means to Pulumi."""

import weakref

import pytest
from structlog.testing import capture_logs

from driftmend.core.problems import Reason
from driftmend.engine.worker.sdk.loop import run_alone
from tests.engine.trials import marked, trial
from tests.support.pure import key, live


def named(render):
    assert render.problems == ()
    return {intent.key.name: intent for intent in render.intents}


def service(ip="10.0.0.7", **more):
    spec = {"clusterIP": ip, "ports": [{"port": 8080, "protocol": "TCP"}]}
    return live("v1", "Service", "web", spec=spec, **more)


def deployment(ready):
    counts = {"replicas": 1, "updatedReplicas": 1, "readyReplicas": ready}
    status = {**counts, "availableReplicas": ready, "observedGeneration": 1}
    status["conditions"] = [{"type": "Available", "status": str(bool(ready))}]
    return live("apps/v1", "Deployment", "web", spec={"replicas": 1}, status=status)


def test_children_get_a_name_a_namespace_and_the_line_that_made_them(trials):
    first, second = trials.case("plain", text="hi").intents
    assert first.manifest == {
        "apiVersion": "v1",
        "kind": "ConfigMap",
        "metadata": {"name": "b", "namespace": "shop"},
        "data": {"text": "hi"},
    }
    assert first.origin == marked("plain")
    assert second.key == key("ConfigMap", "a")


def test_children_keep_the_programs_order_when_an_input_is_late(trials):
    assert list(named(trials.case("late_input"))) == ["first", "second"]


def test_numbers_are_exact_and_nulls_are_dropped(trials):
    (intent,) = trials.case("numbers").intents
    spec = b'{"big":9223372036854775807,"half":0.5,"l":[1,2],"on":true,"whole":2}'
    assert spec in intent.body


def test_what_the_program_gave_is_known_at_once_and_never_read_from_the_cluster(trials):
    owner = trial("given_outputs")
    render = trials.render(owner)
    reader = named(render)["reader"]
    assert reader.manifest["data"] == {
        "address": "web.shop",
        "port": "80",
        "selector": '{"app_name": "web"}',
        "all": "['list', 3]",
        "id": "shop/web",
    }
    assert reader.depends_on == (key("Service", "web"), key("AllowList", "list", "test.example"))
    assert not render.partial
    assert trials.render(owner, service()) is render


def test_an_output_that_only_the_cluster_knows_is_unknown_until_the_child_exists(trials):
    before = trials.case("cluster_ip")
    reader = named(before)["reader"]
    assert before.partial
    assert reader.unknown == (("data", "ip"),)
    assert reader.manifest["data"] == {"ip": None, "fixed": "yes"}
    assert before.exports == {"nested": {"name": "web"}}

    after = trials.case("cluster_ip", service())
    assert not after.partial
    assert named(after)["reader"].manifest["data"]["ip"] == "10.0.0.7"
    assert after.exports == {"ip": "10.0.0.7", "nested": {"name": "web", "ips": ["10.0.0.7"]}}


def test_a_whole_object_has_the_servers_defaults_under_the_programs_newer_values(trials):
    assert named(trials.case("whole_spec"))["reader"].unknown == (("data", "summary"),)
    reader = named(trials.case("whole_spec", service()))["reader"]
    assert reader.manifest["data"] == {"summary": "10.0.0.7 80 TCP"}


def test_status_is_withheld_until_the_child_is_healthy(trials):
    owner = trial("status")
    assert named(trials.render(owner, deployment(ready=0)))["reader"].unknown
    assert named(trials.render(owner, deployment(ready=1)))["reader"].manifest["data"] == {
        "ready": "1"
    }


@pytest.mark.parametrize(
    ("case", "later"), [("made_in_apply", ["later"]), ("unknown_name", ["uid-web", "after"])]
)
def test_a_render_that_may_lack_children_is_partial(trials, case, later):
    before, after = trials.case(case), trials.case(case, service())
    assert (list(named(before)), before.partial) == (["web"], True)
    assert (list(named(after)), after.partial) == (["web", *later], False)


def test_secrecy_follows_a_value_into_children_and_exports(trials):
    render = trials.case("secrets")
    reader = named(render)["reader"]
    assert reader.manifest["data"] == {"url": "db://hunter2-hunter2", "open": "yes"}
    assert reader.secret == (("data", "url"),)
    assert render.exports == {"url": "[secret]", "both": {"open": 1, "token": "[secret]"}}


def test_the_data_of_a_live_secret_is_secret_and_awaited(trials):
    empty = live("v1", "Secret", "login", data={"other": "eA=="})
    assert named(trials.case("live_secret", empty))["reader"].unknown == (("data", "token"),)
    filled = live("v1", "Secret", "login", data={"token": "eA=="})
    reader = named(trials.case("live_secret", filled))["reader"]
    assert (reader.secret, reader.unknown) == ((("data", "token"),), ())


def test_components_pass_options_down_and_stand_for_their_members(trials):
    render = trials.case("components")
    children = named(render)
    assert children["group-member"].depends_on == (key("Service", "web"),)
    assert children["last"].depends_on == (key("ConfigMap", "group-member"),)
    for name in ("group-member", "kept-member"):
        assert children[name].manifest["metadata"]["annotations"] == {
            "driftmend.dev/prune": "false"
        }
    assert not render.partial


def test_options_are_stored_on_the_child(trials):
    children = named(trials.case("options"))
    assert {name: c.manifest["metadata"].get("annotations") for name, c in children.items()} == {
        "ignoring": {"driftmend.dev/ignore": 'data.x,binaryData,data["a.b"]'},
        "protected": {"driftmend.dev/prune": "false"},
        "retained": {"driftmend.dev/prune": "false"},
        "neither": None,
    }


def test_prints_and_logs_reach_the_log_without_secrets(trials):
    with capture_logs() as logs:
        assert trials.case("talks").problems == ()
    assert [(entry["log_level"], entry["text"]) for entry in logs] == [
        ("info", '{"result": "[bold]printed"}'),
        ("info", "through logging"),
        ("warning", "warned"),
        ("info", "it is [secret]"),
    ]


@pytest.mark.parametrize(
    ("program", "words"),
    [
        ("pulumi.CustomResource('aws:s3/bucket:Bucket', 'b')", "aws:s3/bucket:Bucket"),
        ("k8s.Provider('other')", "explicit provider"),
        ("pulumi.runtime.invoke('aws:index:getRegion', {})", "invoke aws:index:getRegion"),
        ("k8s.helm.v3.Release('r', chart='c')", "helm.sh/v3:Release"),
        ("k8s.helm.v3.Chart('c', k8s.helm.v3.LocalChartOpts('c'))", "helm.sh/v3:Chart"),
        ("k8s.helm.v4.Chart('c', chart='c')", "helm.sh/v4:Chart"),
        ("k8s.yaml.ConfigFile('f', 'f.yaml')", "yaml:ConfigFile"),
        ("k8s.yaml.v2.ConfigFile('f', file='https://example.test/f.yaml')", "a URL is not"),
        ("k8s.yaml.v2.ConfigGroup('g', files=['../*.py'])", "outside the stack's directory"),
        ("k8s.helm.v4.Chart('c', chart='c')", 'CustomResource(name, "driftmend.dev/v1alpha1", "Ch'),
        ("k8s.kustomize.Directory('d', 'd')", "kustomize:Directory"),
        ("ConfigMap.get('a', 'shop/a')", ".get()"),
        ("k8s.core.v1.ConfigMapPatch('a')", "ConfigMapPatch"),
        ("k8s.apiextensions.CustomResourcePatch('a', 'test.example/v1', 'AllowList')", "Patch"),
        ("k8s.core.v1.ConfigMapList('a', items=[])", "ConfigMapList"),
        ("pulumi.StackReference('other')", "StackReference"),
        ("service(ignore_changes=['*'])", "name the fields"),
        ("service(ignore_changes=['spec.ports[name=a]'])", "from character 11"),
        ("service(ignore_changes=['spec.*.port'])", "uses a list position on a map"),
        ("service(replace_on_changes=['spec.ports.port'])", "put [*] or a position"),
        ("service(replace_on_changes=['api_version,kind'])", "in replace_on_changes cannot be"),
        ("Group('g', replace_on_changes=['data'])", "replace_on_changes"),
        ("service(import_='shop/web')", "option import_"),
        ("service(aliases=[pulumi.Alias(name='old')])", "option aliases"),
        ("service(custom_timeouts=pulumi.CustomTimeouts(create='1m'))", "option custom_timeouts"),
        ("service(transforms=[print])", "option transforms"),
        ("service(hooks=pulumi.ResourceHookBinding(after_create=[print]))", "option hooks"),
        ("service(deleted_with=ConfigMap('a'))", "option deleted_with"),
        ("service(urn='urn:pulumi:a::b::c::d')", "option urn"),
        ("pulumi.runtime.register_resource_transform(print)", "transforms"),
        ("Group('g', ignore_changes=['data'])", "ignore_changes"),
        ("k8s.core.v1.ServiceAccount('a')", 'add "v1/ServiceAccount" to children'),
        ("k8s.apps.v1beta2.Deployment('a')", 'change "apps/v1/Deployment" to "apps/v1beta2/'),
        ("ConfigMap('a', metadata={'namespace': 'other'})", "ConfigMap other/a is outside"),
        ("ConfigMap('a', metadata={'generate_name': 'a-'})", "generateName"),
        ("ConfigMap('a', metadata={'name': Output.secret(PASSWORD)})", "cannot be secret"),
        ("ConfigMap('../../other/configmaps/a')", "a name cannot be"),
        ("ConfigMap('a'), ConfigMap('a')", "declared twice"),
        ("ConfigMap('a'), ConfigMap('b', metadata={'name': 'a'})", "shop/a is declared twice"),
    ],
)
def test_what_is_not_supported_is_refused_by_name(trials, program, words):
    render = trials.case("evaluate", text=program)
    (problem,) = render.problems
    assert words in problem.message
    maker = program.partition("(")[0]
    origin = marked(maker if maker in ("service", "Group") else "evaluate")
    assert (problem.reason, problem.origin) == (Reason.UNSUPPORTED_RESOURCE, origin)
    assert render.intents == ()


@pytest.mark.parametrize(
    ("program", "ending"),
    [
        ("service().spec.cluster_pi", "the output spec has no attribute cluster_pi"),
        ("allow_list().metadata.name", 'if it is a map, write ["name"]'),
    ],
)
def test_a_misspelt_output_fails_before_the_child_exists(trials, program, ending):
    (problem,) = trials.case("evaluate", text=program).problems
    assert problem.message.endswith(ending)
    assert problem.origin == marked("evaluate")


def test_a_refusal_cannot_be_caught(trials):
    render = trials.case("caught")
    assert [problem.reason for problem in render.problems] == [Reason.UNSUPPORTED_RESOURCE]
    assert render.intents == ()


def test_an_invalid_spec_is_the_manifests_fault(trials):
    (problem,) = trials.case("plain", text="bad").problems
    assert problem.reason == Reason.INVALID_MANIFEST
    assert "spec.text" in problem.message


def test_validation_gives_each_manifest_its_own_faults_even_if_one_kills_the_worker(trials):
    other = {"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "a"}}
    manifests = [trial("a"), other, trial("a", "bad"), trial("a", "exit in validator")]
    good, foreign, bad, fatal = trials.run(trials.engine.validate(manifests))
    assert good == foreign == []
    assert [path for path, _ in bad] == [("spec", "text")]
    assert fatal == [((), f"{marked('validator')}: the stack ended its process with os._exit")]


def test_a_render_is_kept_until_the_owners_inputs_change(trials):
    owner = trial("plain")
    first = trials.render(owner)
    owner["metadata"] |= {"uid": "u", "resourceVersion": "9", "generation": 3}
    assert trials.render(owner | {"status": {"replicas": 1}}) is first
    for field in ("labels", "annotations"):
        owner["metadata"][field] = {"a": "b"}
        previous, first = first, trials.render(owner)
        assert first is not previous
    owner["spec"]["text"] = "new"
    second = trials.render(owner)
    assert named(second)["b"].manifest["data"] == {"text": "new"}
    trials.memos.clear()
    assert trials.render(owner) is not second


def test_a_render_is_kept_until_an_output_that_it_read_changes(trials):
    owner = trial("cluster_ip")
    first = trials.render(owner, service())
    assert trials.render(owner, service(status={"loadBalancer": {}})) is first
    assert trials.render(owner, service("10.0.0.8")).exports["ip"] == "10.0.0.8"
    assert trials.render(owner).partial


def test_a_childs_status_does_not_render_a_bundled_kind_again(trials):
    owner = {
        "apiVersion": "cache.example.com/v1alpha1",
        "kind": "Memcached",
        "metadata": {"name": "web", "namespace": "shop"},
        "spec": {},
    }
    first = trials.render(owner)
    assert [intent.key.kind for intent in first.intents] == ["Deployment", "Service"]
    assert trials.render(owner, deployment(ready=1), service()) is first


def test_cycles_that_outlive_a_render_are_freed_in_the_end():
    async def nothing():
        pass

    class Cycle:
        def __init__(self):
            self.itself = self

    kept = Cycle()
    watched = weakref.ref(kept)
    run_alone(nothing)
    del kept
    for _ in range(101):
        run_alone(nothing)
    assert watched() is None
