"""Values from SOPS and from variables stay secret, and a tenant gets nobody else's."""

import base64
import json
import zlib

import pytest

from tests.e2e.migrating.switch import owners, steps_in, until_all_ready
from tests.support import manifests as m
from tests.support.access import SYSTEM, Objects
from tests.support.charts import chart, chart_files, secret_data, within
from tests.support.controlling import annotate, store_secret, value
from tests.support.git_servers import https_server
from tests.support.other_tools import helm_release, kustomization, named_chart, source
from tests.support.product import Driftmend
from tests.support.repo import write_files
from tests.support.shipped import allow, bind
from tests.support.sops import ONLY_DATA, AgeKey
from tests.support.waiting import eventually

KEY = AgeKey.new()
TEMPLATE = """\
apiVersion: v1
kind: ConfigMap
metadata: {name: {{ .Values.name | default "settings" }} }
data: {key: "{{ .Values.key }}"}
{{ if .Values.fail }}{{ fail .Values.key }}{{ end }}
"""


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("lasting")


@pytest.fixture(scope="module", autouse=True)
def daemon(cluster, folder):
    """All that it writes, temporary files too, lies in `folder`."""
    (folder / "tmp").mkdir()
    command = Driftmend(cluster.daemon_kubeconfig, folder)
    with command.running("--schedule", "@every 1s", env={"TMPDIR": str(folder / "tmp")}) as running:
        yield running


def readable(folder):
    """Every file, and what Git has compressed in it."""
    for file in (each for each in folder.rglob("*") if each.is_file()):
        yield (data := file.read_bytes())
        if data.startswith(b"\x78"):
            yield zlib.decompressobj().decompress(data)


def test_a_planted_value_is_in_no_output_and_no_file(
    daemon, driftmend, cluster, sync, here, folder, tmp_path
):
    home, system = here.namespace, sync.system
    store_secret(here, "keys", KEY.secret)
    store_secret(here, "vars", {"TOKEN": b"Canary-variable"})
    decryption = {"provider": "sops", "secretRef": {"name": "keys"}}
    variables = {"substituteFrom": [{"kind": "Secret", "name": "vars"}]}
    release = helm_release(
        "web",
        home,
        **named_chart("app", "GitRepository", "flux-system"),
        values={"key": "${TOKEN}"},
    )
    own = chart(
        "own", path="app", targetNamespace=home, valuesFiles=["secret.yaml"], values={"name": "own"}
    )
    generated = {"name": "env", "namespace": home, "envs": ["a.env"]}
    files = within(
        "app",
        chart_files(more={"secret.yaml": KEY.encrypt("key: Canary-values")}, settings=TEMPLATE),
    )
    files |= {
        "root/a.yaml": kustomization("apps", home, decryption=decryption, postBuild=variables),
        "apps/web.yaml": [release, own, m.service("web", home, selector={"a": "${TOKEN,,}"})],
        "apps/config.yaml": KEY.encrypt(m.configmap("config", home, key="Canary-sops"), ONLY_DATA),
        "apps/k/kustomization.yaml": {"configMapGenerator": [generated]},
        "apps/k/a.env": KEY.encrypt("A=Canary-dotenv", name="a.env"),
    }
    sync.push(files, path="root", translate=["flux"], schedule="@every 1s")
    eventually(lambda: len(owners(cluster)) == 4)
    until_all_ready(cluster)
    found = [value(here, name) for name in ("settings", "own", "config")]
    assert found == ["Canary-variable", "Canary-values", "Canary-sops"]
    said = []

    def note():
        for each in owners(cluster).values():
            said.append(json.dumps([each["status"], system.events(each["metadata"]["name"])]))

    # A change, as a preview, an export, a rollback's record and drift show it.
    edited = {
        "apps/config.yaml": KEY.edit(files["apps/config.yaml"], '["data"]["key"]', "Canary-new")
    }
    write_files(sync.repo.path, edited)
    root = sync.repo.path / "root"
    said += [preview := driftmend("preview", root, "--output=json")]
    assert [name for name, step in steps_in(preview).items() if step["op"] != "same"] == [
        "ConfigMap/config"
    ]
    said += [
        driftmend("export", root, "--out", tmp_path / "out"),
        driftmend("render", root, "--translate=flux"),
    ]
    sync.repo.commit(edited)
    eventually(lambda: value(here, "config") == "Canary-new")
    for name in ("settings", "own", "config"):
        here.patch("ConfigMap", name, {"data": {"key": "by hand"}})
        eventually(lambda name=name: value(here, name) != "by hand")
    note()

    # Failures that would quote it.
    store_secret(here, "vars", {"TOKEN": b"Canary variable!"})
    system.until("GitSync", f"apps.{home}", "Synced", "False", "ApplyFailed")
    release["spec"]["values"]["fail"] = True
    sync.repo.commit({"apps/web.yaml": [release, own]})
    system.until("Chart", f"web.{home}", "Synced", "False", "RenderFailed")
    note()
    said += [driftmend("why", f"gitsync/{sync.name}", "--output=json", code=None)]

    text = str([*said, daemon.text, *readable(folder), *readable(tmp_path)]).lower()
    forms = [
        "canary",
        *(base64.b64encode(b"x" * n + b"Canary-").decode()[n * 2 : -4].lower() for n in range(3)),
    ]
    assert [form for form in forms if form in text] == []


def test_without_the_key_a_preview_says_which_keys_changed(
    driftmend, cluster, sync, here, tmp_path
):
    generated = {
        "secretGenerator": [{"name": "env", "envs": ["a.env"]}],
        "resources": ["a.yaml", "web.yaml"],
    }
    files = {
        "a.yaml": KEY.encrypt(m.secret("login", same="one", changed="two"), ONLY_DATA),
        "a.env": KEY.encrypt("A=three", name="a.env"),
        "web.yaml": m.deployment("web", container={"envFrom": [{"secretRef": {"name": "env"}}]}),
        "kustomization.yaml": generated,
    }
    keys = store_secret(sync.system, sync.name, KEY.secret)
    sync.push(files, decryption={"secretRef": keys}, schedule="@every 1s")
    assert secret_data(here, "login") == {"same": b"one", "changed": b"two"}

    # A reviewer who has the application's namespace, and not the key's.
    bind(cluster, here.namespace, "admin", "reviewer")
    rules = [
        {
            "apiGroups": ["driftmend.dev", "cache.example.com", "autoscaling", "apps"],
            "resources": ["*"],
            "verbs": ["get", "list"],
        }
    ]
    rules += [{"apiGroups": [""], "resources": ["secrets"], "verbs": ["list"]}]
    rbac = "rbac.authorization.k8s.io/v1"
    here.create(m.manifest(rbac, "ClusterRole", "reviewer", None, rules=rules))
    binding = {
        "roleRef": {"kind": "ClusterRole", "name": "reviewer"},
        "subjects": [{"kind": "User", "name": "reviewer"}],
    }
    here.create(m.manifest(rbac, "ClusterRoleBinding", "reviewer", None, **binding))
    reviewer = Driftmend(cluster.user_kubeconfig("reviewer"), tmp_path / "reviewer")

    write_files(
        sync.repo.path, {"a.yaml": KEY.edit(files["a.yaml"], '["stringData"]["changed"]', "new")}
    )
    done = reviewer("preview", sync.repo.path, "--output=json")
    changed = {
        name: step["changes"] for name, step in steps_in(done).items() if step["op"] != "same"
    }
    assert changed == {
        "Secret/login": [{"path": "data.changed", "old": "[secret]", "new": "[secret]"}]
    }
    assert f"this user may not read Secret {SYSTEM}/{sync.name}" in done.stdout


def test_a_tenant_gets_neither_anothers_key_nor_what_it_decrypted(cluster, sync, here):
    tenant = Objects(cluster, cluster.new_namespace())
    allow(tenant, "deployer", secrets="*")
    sync.repo.commit({"a.yaml": KEY.encrypt(m.secret("login", password="theirs"), ONLY_DATA)})
    with https_server(sync.repo, None, tls=False) as server:
        theirs = store_secret(sync.system, sync.name, KEY.secret)
        sync.push({}, repo=server.url, decryption={"secretRef": theirs}, schedule="@every 1s")
        own = m.gitsync(
            "own", server.url, defaultNamespace=tenant.namespace, serviceAccountName="deployer"
        )
        tenant.create(own | {"metadata": {"name": "own"}})
        attempts = [
            (None, "without spec.decryption"),
            ({"secretRef": theirs}, f"Secret {tenant.namespace}/{sync.name}, named in"),
            ({"secretRef": theirs | {"namespace": SYSTEM}}, "secretRef.namespace is only for"),
            ({"secretRef": None, "ambient": True}, "ambient is only for"),
            (
                {"secretRef": store_secret(tenant, "k", AgeKey.new().secret), "ambient": None},
                "no key in",
            ),
        ]
        for decryption, cause in attempts:
            tenant.patch("GitSync", "own", {"spec": {"decryption": decryption}})
            assert cause in tenant.until("GitSync", "own", "Synced", "False")["message"]
        assert not tenant.find("Secret", "login")

        reference = {"kind": "Secret", "name": "login", "namespace": here.namespace}
        tenant.patch("GitSync", "own", {"spec": {"substituteFrom": [reference]}})
        assert (
            "namespace is only for" in tenant.until("GitSync", "own", "Synced", "False")["message"]
        )

        tenant.patch("GitSync", "own", {"spec": {"substituteFrom": None}})
        store_secret(tenant, "k", KEY.secret)
        eventually(lambda: tenant.find("Secret", "login"))


def test_a_tenant_gains_no_permission_by_translation(cluster, sync, here, served):
    tenant = Objects(cluster, cluster.new_namespace())
    team, system = tenant.namespace, sync.system
    allow(tenant, "deployer", configmaps="*", gitsyncs="*")
    served.publish(chart_files())
    binding = {
        "roleRef": {"kind": "ClusterRole", "name": "cluster-admin"},
        "subjects": [{"kind": "User", "name": "me"}],
    }
    files = {
        "root/a.yaml": [
            kustomization("team", team, serviceAccountName="deployer"),
            helm_release("web", here.namespace, **named_chart(namespace=here.namespace)),
        ],
        "team/a.yaml": [
            kustomization("inner", team),
            kustomization("elsewhere", here.namespace, path="inner"),
            kustomization("platform", SYSTEM, path="inner"),
            source("HelmRepository", "charts", here.namespace, url=served.url),
        ],
        "inner/a.yaml": [
            m.configmap("own", team),
            m.manifest("rbac.authorization.k8s.io/v1", "ClusterRoleBinding", team, None, **binding),
        ],
    }
    with https_server(sync.repo, None, tls=False) as server:
        sync.repo.commit(files)
        sync.create(repo=server.url, path="root", translate=["flux"])
        eventually(lambda: tenant.find("ConfigMap", "own"))
        assert (
            "deployer"
            in tenant.until("GitSync", "inner", "Synced", "False", "ApplyFailed")["message"]
        )
        message = tenant.until("GitSync", "team", "Synced", "False")["message"]
        assert "must not be driftmend-system" in message
        assert f'in the namespace "{here.namespace}"' in message
        annotate(system, "GitSync", sync.name, trigger="now")
        eventually(lambda: sync.status.get("lastHandledTrigger") == "now")
        assert "which is not in any synced directory" in sync.until("Synced", "False")["message"]
    assert not here.find("rbac.authorization.k8s.io/v1/ClusterRoleBinding", team)
    assert (list(owners(cluster)), here.names("GitSync"), served.requests) == (
        [f"GitSync/{sync.name}"],
        set(),
        [],
    )
