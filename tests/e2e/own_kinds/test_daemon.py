"""One daemon that serves the tutorial's kind and the kinds in stacks/."""

import os
from collections.abc import Iterator

import pytest
import yaml

from driftmend.core.objects.annotations import DEEPEST
from tests.support.access import Objects, conditions
from tests.support.authoring import STACKS, WEBAPP, place_of, resource
from tests.support.product import Daemon, Driftmend
from tests.support.waiting import eventually

APP = "example.com/v1/WebApp"
INGRESS = "networking.k8s.io/v1/Ingress"
ENDLESS, FAULTY, KEEPER, OPTIONED, ORDERED, WIRED = (
    f"trial.example.com/v1/{kind}"
    for kind in ("Endless", "Faulty", "Keeper", "Optioned", "Ordered", "Wired")
)


@pytest.fixture(scope="module", autouse=True)
def daemon(cluster, tmp_path_factory) -> Iterator[Daemon]:
    command = Driftmend(cluster.daemon_kubeconfig, tmp_path_factory.mktemp("daemon"))
    flags = ("--stacks", STACKS, "--stacks", WEBAPP / "stacks")
    command("install", *flags)
    with command.running("--schedule", "@every 300ms", *flags) as running:
        yield running


def assert_silent(daemon: Daemon, here: Objects) -> None:
    daemon.scheduled_runs(2)  # An Event follows the status that it tells of.
    with here.cluster.audit() as log:
        daemon.scheduled_runs(3)
    assert [each for each in log.writes + log.dry_runs if each.namespace == here.namespace] == []


def change(here: Objects, kind: str, **spec: object) -> None:
    here.patch(kind, "it", {"spec": spec})
    here.until(kind, "it")


def config_maps(here: Objects) -> dict[str, str]:
    found = (each["metadata"] for each in here.all("ConfigMap"))
    return {each["name"]: each["resourceVersion"] for each in found}


def test_the_tutorials_kind_gets_ready_scales_prunes_and_rests(daemon, here):
    here.create(yaml.safe_load((WEBAPP / "samples" / "webapp.yaml").read_text()))
    here.until(APP, "store")
    (container,) = here.get("Deployment", "store")["spec"]["template"]["spec"]["containers"]
    assert container["env"] == [{"name": "CACHE_ADDRESS", "value": "store-cache:11211"}]
    assert here.names("Service") == {"store", "store-cache"}
    assert here.names(INGRESS) == {"store"}
    assert here.get(APP, "store")["status"]["outputs"] == {"cacheAddress": "store-cache:11211"}

    here.kubectl("scale", "webapp/store", "--replicas=3")
    here.until(APP, "store")
    assert here.get("Deployment", "store")["status"]["readyReplicas"] == 3

    here.patch(APP, "store", {"spec": {"host": None}})
    here.until(APP, "store")
    assert here.names(INGRESS) == set()
    assert_silent(daemon, here)


def test_a_composed_kind_reports_the_scale_of_the_child_that_follows_it(here):
    here.create(resource(APP, image="web:1", replicas=2))
    here.until(APP, "it")
    scale = here.get(APP, "it/scale")["status"]
    assert scale == {"replicas": 2, "selector": "driftmend.dev/module=it"}
    assert here.get(APP, "it")["status"]["readyReplicas"] == 2


def test_health_rolls_up_through_composed_kinds(here):
    here.create(resource(APP, image="web:missing"))
    degraded = here.until(APP, "it", "Degraded")
    assert "web:missing" in degraded["message"]
    assert conditions(here.get(APP, "it"))["Ready"]["status"] == "False"
    change(here, APP, image="web:1")


def test_depends_on_waits_until_the_other_is_healthy(daemon, here):
    here.cluster.pause_node(here.namespace)
    here.create(resource(ORDERED))
    eventually(lambda: here.all("Pod"))
    waiting = here.until(ORDERED, "it", "Synced", "False", "DependencyNotReady")
    assert "Module" in waiting["message"]
    daemon.scheduled_runs(2)
    assert here.names("ConfigMap") == {"first"}
    here.cluster.resume_node(here.namespace)
    here.until(ORDERED, "it")
    assert here.names("ConfigMap") == {"first", "after"}


def test_outputs_that_only_the_cluster_knows_resolve_and_follow_it(daemon, here):
    def wired() -> bool:
        address = here.get("Service", "it")["spec"]["clusterIP"]
        uid = here.get("ConfigMap", "anchor")["metadata"]["uid"]
        return here.get("ConfigMap", "wiring")["data"] == {"both": f"{address} {uid}"}

    here.create(resource(WIRED))
    here.until(WIRED, "it")
    assert wired()
    here.delete("ConfigMap", "anchor")
    eventually(wired)


def test_exports_fill_the_status_and_then_nothing_is_written(daemon, here):
    here.create(resource(WIRED))
    here.until(WIRED, "it")
    outputs = here.get(WIRED, "it")["status"]["outputs"]
    assert outputs["address"] == here.get("Service", "it")["spec"]["clusterIP"]
    assert (outputs["password"], outputs["extra"]) == ("[secret]", ["one"])
    assert (outputs["nested"]["port"], outputs["nested"]["half"]) == (80, 0.5)
    assert_silent(daemon, here)
    change(here, WIRED, extras=False)
    assert "extra" not in here.get(WIRED, "it")["status"]["outputs"]


def test_protected_and_retained_children_survive_a_change_of_spec(daemon, here):
    here.create(resource(KEEPER))
    here.until(KEEPER, "it")
    change(here, KEEPER, extras=False)
    assert here.names("ConfigMap") == {"plain", "protected", "retained"}
    assert_silent(daemon, here)


def test_protected_and_retained_children_survive_their_owner(here):
    here.create(resource(KEEPER))
    here.until(KEEPER, "it")
    here.delete(KEEPER, "it")
    eventually(lambda: not here.names("ConfigMap") & {"plain", "extra"}, timeout=120)
    assert here.names("ConfigMap") == {"protected", "retained"}


def test_ignore_changes_sets_a_field_once(daemon, here):
    here.create(resource(OPTIONED))
    here.until(OPTIONED, "it")
    change(here, OPTIONED, text="two")
    data = here.get("ConfigMap", "ignoring")["data"]
    assert (data["seed"], data["text"]) == ("one", "two")
    here.patch("ConfigMap", "ignoring", {"data": {"seed": "mine", "text": "mine"}}, "kubectl-edit")
    eventually(lambda: here.get("ConfigMap", "ignoring")["data"]["text"] == "two")
    assert here.get("ConfigMap", "ignoring")["data"]["seed"] == "mine"
    assert_silent(daemon, here)


def test_replace_on_changes_replaces_for_its_paths_alone(here):
    def uid() -> str:
        return here.get("ConfigMap", "replacing")["metadata"]["uid"]

    here.create(resource(OPTIONED))
    here.until(OPTIONED, "it")
    first = uid()
    change(here, OPTIONED, image="web:2")
    assert uid() == first
    change(here, OPTIONED, text="two")
    assert uid() != first
    assert here.get("ConfigMap", "replacing")["data"]["text"] == "two"


def test_a_kind_that_creates_itself_is_stopped(daemon, here):
    here.create(resource(ENDLESS))
    assert "its own kind" in here.until(ENDLESS, "it", "Degraded")["message"]
    assert len(here.names(ENDLESS)) == DEEPEST + 1
    assert_silent(daemon, here)


@pytest.mark.parametrize(
    ("fault", "reason", "line", "cause"),
    [
        ("raise", "RenderFailed", "raise KeyError", "KeyError: 'colour'"),
        ("exit", "RenderFailed", "sys.exit", "sys.exit(3)"),
        ("abort", "RenderFailed", "os.abort", ""),
        ("elsewhere", "UnsupportedResource", '"default"', "outside its owner's namespace"),
        ("cluster", "UnsupportedResource", "v1.ClusterRole", "cluster-scoped"),
        ("undeclared", "UnsupportedResource", "v1.Secret", 'add "v1/Secret"'),
    ],
)
def test_a_fault_names_its_line_and_leaves_the_children(here, fault, reason, line, cause):
    here.create(resource(FAULTY))
    here.until(FAULTY, "it")
    before = config_maps(here)
    here.patch(FAULTY, "it", {"spec": {"fault": fault}})
    message = here.until(FAULTY, "it", "Synced", "False", reason)["message"]
    assert message.startswith(f"{place_of(line, STACKS / 'faulty.py')}: ")
    assert cause in message
    assert config_maps(here) == before
    assert not here.find("ClusterRole", "stray")
    assert not Objects(here.cluster, "default").find("ConfigMap", "stray")
    change(here, FAULTY, fault="fixed")


def test_a_validator_that_the_schema_cannot_hold_runs_before_a_render(here):
    here.create(resource(FAULTY, even=3))
    refusal = here.until(FAULTY, "it", "Synced", "False", "InvalidManifest")
    assert "spec.even: it must be even" in refusal["message"]
    assert here.names("ConfigMap") == set()


def test_others_converge_while_one_stack_hangs(here, tmp_path):
    flag = tmp_path / "hanging"
    here.create(resource(FAULTY, "hung", fault="hang", flag=str(flag)))
    worker = int(eventually(lambda: flag.exists() and flag.read_text()))
    for kind, name in ((FAULTY, "sibling"), (WIRED, "other")):
        here.create(resource(kind, name))
        here.until(kind, name)
    os.kill(worker, 0)  # It would have been ended, had its time run out.
    assert "Synced" not in conditions(here.get(FAULTY, "hung"))
    here.delete(FAULTY, "hung")
