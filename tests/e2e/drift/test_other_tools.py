"""Manifests that were written for Flux, Argo CD or Helm, and objects that those have applied."""

import json

import pytest

from tests.support.access import OWNER_LABEL, conditions
from tests.support.manifests import annotated, configmap, deployment, gitsync, secret
from tests.support.product import Driftmend
from tests.support.settling import assert_at_rest
from tests.support.waiting import eventually

pytestmark = pytest.mark.usefixtures("daemon")

FLUX = "kustomize.toolkit.fluxcd.io"
APPLY = "application/apply-patch+yaml"
SYNC_OPTIONS = "argocd.argoproj.io/sync-options"


def having(base, settings, section="annotations"):
    metadata = base["metadata"]
    return base | {"metadata": metadata | {section: metadata.get(section, {}) | settings}}


def flux(base, section="annotations", **settings):
    return having(base, {f"{FLUX}/{name}": value for name, value in settings.items()}, section)


def apply(here, objects, *flags):
    listed = {"apiVersion": "v1", "kind": "List", "items": objects}
    here.kubectl("apply", "--filename=-", *flags, input=json.dumps(listed))


def data(here, name):
    return here.get("ConfigMap", name)["data"]


def warnings(sync, reason):
    events = sync.system.events(sync.name)
    return [e["message"] for e in events if (e["type"], e["reason"]) == ("Warning", reason)]


def previewed(sync, tmp_path):
    command = Driftmend(sync.system.cluster.kubeconfig, tmp_path)
    return json.loads(command("preview", sync.repo.path, "--output", "json").stdout)


def observe(sync, files):
    sync.repo.commit(files)
    owner = gitsync(sync.name, sync.repo.url, defaultNamespace=sync.name, schedule="@every 200ms")
    sync.system.create(annotated(owner, mode="observe", adopt="true"))
    return sync.until("Synced", "False", "Drifted")["message"]


def enforce(sync):
    controls = {"metadata": {"annotations": {"driftmend.dev/mode": None}}}
    sync.system.patch("GitSync", sync.name, controls)
    sync.until("Synced")


def test_if_not_present_creates_and_never_overwrites(daemon, sync, here):
    def seeds(value, **more):
        made = [secret("filled", token=value), configmap("new", a=value)]
        return {"a.yaml": [flux(each, ssa="IfNotPresent", **more) for each in made]}

    apply(here, [secret("filled", token="real", extra="too")])
    filled = here.get("Secret", "filled")["data"]
    sync.push(seeds("placeholder"))
    assert here.get("Secret", "filled")["data"] == filled
    assert data(here, "new") == {"a": "placeholder"}

    here.patch("ConfigMap", "new", {"data": {"a": "edited", "b": "added"}}, "kubectl-edit")
    sync.push(seeds("second", prune="disabled"))
    assert_at_rest(daemon, sync, runs=2)
    assert data(here, "new") == {"a": "edited", "b": "added"}
    assert here.get("Secret", "filled")["data"] == filled

    here.delete("ConfigMap", "new")
    assert eventually(lambda: here.find("ConfigMap", "new"))["data"] == {"a": "second"}
    sync.push({"a.yaml": configmap("new", a="enforced")})
    assert data(here, "new") == {"a": "enforced"}
    assert here.get("Secret", "filled")["data"] == filled


def test_what_git_says_to_skip_is_neither_created_nor_changed(daemon, sync, here):
    theirs = here.create(configmap("theirs", a="live"))
    sync.push({"a.yaml": configmap("ours", a="1")})
    objects = [
        flux(configmap("theirs", a="2"), ssa="ignore"),
        flux(configmap("ours", a="2"), "labels", reconcile="disabled"),
        flux(deployment("absent"), ssa="Ignore"),
    ]
    sync.push({"a.yaml": objects})
    assert_at_rest(daemon, sync, runs=2)
    assert here.get("ConfigMap", "theirs") == theirs
    assert data(here, "ours") == {"a": "1"}
    assert here.names("Deployment") == set()
    assert f"ours is not applied, as it has {FLUX}/reconcile" in sync.until("Synced")["message"]

    sync.push({"a.yaml": configmap("ours", a="3")})
    assert data(here, "ours") == {"a": "3"}
    assert here.get("ConfigMap", "theirs") == theirs


def test_reconcile_disabled_on_a_live_object_lasts_until_it_is_removed(daemon, sync, here):
    def set_to(value):
        for name in ("child", "stranger"):
            patch = {"metadata": {"annotations": {f"{FLUX}/reconcile": value}}}
            here.patch("ConfigMap", name, patch, "kubectl-annotate")

    sync.push({"a.yaml": configmap("child", a="1")})
    here.create(configmap("stranger", a="1"))
    set_to("disabled")
    eventually(lambda: "remove that there" in conditions(sync.live)["Synced"]["message"])
    sync.push({"a.yaml": [configmap("child", a="2"), configmap("stranger", a="2")]})
    assert_at_rest(daemon, sync, runs=2)
    assert data(here, "child") == data(here, "stranger") == {"a": "1"}

    set_to(None)
    eventually(lambda: data(here, "child") == data(here, "stranger") == {"a": "2"})


def test_merge_keeps_what_was_added_by_hand_and_corrects_the_rest(daemon, sync, here):
    sync.push({"a.yaml": flux(configmap("c", a="git"), ssa="Merge")})
    here.patch("ConfigMap", "c", {"data": {"a": "hand", "b": "hand"}}, "kubectl-edit")
    eventually(lambda: data(here, "c")["a"] == "git")
    assert_at_rest(daemon, sync, runs=2)
    assert data(here, "c") == {"a": "git", "b": "hand"}


def test_force_lets_an_immutable_object_be_made_again(sync, here):
    def forced(value):
        one, other = (configmap(name, a=value) | {"immutable": True} for name in ("flux", "argo"))
        return [
            flux(one, force="Enabled"),
            having(other, {SYNC_OPTIONS: "Force=true,Replace=true"}),
        ]

    sync.push({"a.yaml": forced("1")})
    sync.push({"a.yaml": forced("2")})
    assert data(here, "flux") == data(here, "argo") == {"a": "2"}


def test_a_misspelt_protection_is_refused_by_name(sync, here):
    theirs = here.create(configmap("c", a="live"))
    files = {"a.yaml": flux(configmap("c", a="git"), ssa="IfNotPresnt")}
    message = sync.push_failing(files, "InvalidManifest")
    assert message.startswith("a.yaml:6: ")
    assert f"{FLUX}/ssa" in message
    assert "write IfNotPresent" in message
    assert here.get("ConfigMap", "c") == theirs


def test_an_encrypted_file_never_overwrites_a_live_password(sync, here):
    generator = {"name": "db", "files": ["password"], "options": {"disableNameSuffixHash": True}}
    sync.push({"kustomization.yaml": {"secretGenerator": [generator]}, "password": "hunter2"})
    before = here.get("Secret", "db")
    files = {".gitattributes": "password filter=git-crypt\n", "password": b"\0GITCRYPT\0\x8f\x01"}
    message = sync.push_failing(files, "InvalidManifest")
    assert message.startswith("password: ")
    assert "git-crypt" in message
    assert here.get("Secret", "db") == before


def test_adopting_a_helm_release_warns_of_uninstalling_it(sync, here, tmp_path):
    release = {"meta.helm.sh/release-name": "shop", "meta.helm.sh/release-namespace": sync.name}
    objects = [configmap("a"), configmap("b")]
    apply(
        here, [having(each, release) for each in objects], "--server-side", "--field-manager=helm"
    )
    observe(sync, {"a.yaml": objects})
    (foretold,) = [each for each in previewed(sync, tmp_path)["warnings"] if "Helm" in each]
    assert "`helm uninstall` would delete" in foretold
    assert f"kubectl -n {sync.name} delete secret -l owner=helm,name=shop" in foretold

    enforce(sync)
    assert eventually(lambda: warnings(sync, "HelmReleaseAdopted")) == [foretold]


def test_observing_fluxs_objects_shows_only_what_really_differs(sync, here, tmp_path):
    equal = [configmap(f"equal-{number}") for number in range(60)]
    container = {"env": [{"name": "DB", "value": "prod"}]}
    patched = deployment("web", replicas=0, container=container, pod={"nodeSelector": {"a": "b"}})
    for each in (*equal, patched, configmap("z", a="old")):
        tracked = flux(each, "labels", name="apps", namespace="flux-system")
        path = here.path(each["kind"], each["metadata"]["name"])
        manager = {"fieldManager": "kustomize-controller"}
        answer = here.cluster.request("PATCH", path, tracked, APPLY, manager)
        assert answer[0] == 201, answer
    message = observe(
        sync, {"a.yaml": [*equal, deployment("web", replicas=0), configmap("z", a="new")]}
    )
    missing = "spec.template.spec.containers[name=main].env and spec.template.spec.nodeSelector"
    assert 'data.a is "old", not "new"' in message
    assert missing in message
    assert "equal-" not in message
    assert FLUX not in json.dumps(sync.status)
    assert [each["object"]["name"] for each in sync.status["pending"][:2]] == ["z", "web"]
    report = previewed(sync, tmp_path)
    assert FLUX not in json.dumps(report)
    assert any(missing in each for each in report["warnings"])

    enforce(sync)
    assert missing in eventually(lambda: warnings(sync, "FieldsNotInGit"))[0]
    adopted = here.get("Deployment", "web")
    assert list(adopted["metadata"]["labels"]) == [OWNER_LABEL]
    assert adopted["spec"]["template"]["spec"]["nodeSelector"] == {"a": "b"}
