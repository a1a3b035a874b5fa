"""Flux's resources, by its API reference."""

import hashlib
import json

import pytest

from tests.support import manifests as m
from tests.support.charts import chart_files, within
from tests.support.other_tools import (
    COMPONENT,
    FLUX,
    REPO,
    helm_release,
    kustomization,
    named_chart,
    source,
)

APPS = {"apps/a.yaml": m.configmap("a", "shop")}
CHARTS = source("HelmRepository", "charts", url="https://charts.example", interval="5m")


def own(spec):
    """Without what every translated owner inherits."""
    return {name: value for name, value in spec.items() if name not in ("translate", "inherited")}


def test_a_kustomization_becomes_a_gitsync_of_this_repository(follow):
    shown = follow(APPS | {"root/a.yaml": kustomization("apps", wait=True, retryInterval="1m")})
    sync = shown.one("GitSync", "apps.flux-system")
    assert sync["metadata"]["namespace"] == "driftmend-system"
    assert sync["spec"] == {
        "repo": REPO,
        "path": "apps",
        "prune": {"enabled": True},
        "deletionPolicy": "Delete",
        "translate": ["flux", "argocd"],
    }
    assert (shown.names("ConfigMap"), shown.warnings) == (["shop/a"], [])


@pytest.mark.parametrize(
    ("given", "expected"),
    [
        ({"prune": False}, {"prune": {"enabled": False}, "deletionPolicy": "Orphan"}),
        ({"prune": None}, {"prune": {"enabled": False}, "deletionPolicy": "Orphan"}),
        ({"deletionPolicy": "Orphan"}, {"prune": {"enabled": True}, "deletionPolicy": "Orphan"}),
        ({"prune": False, "deletionPolicy": "WaitForTermination"}, {"deletionPolicy": "Delete"}),
        ({}, {"wait": False}),
        ({"healthChecks": [{"kind": "Deployment", "name": "a"}]}, {"wait": None}),
        ({"postBuild": {}}, {"substitute": None}),
        ({"postBuild": {"substituteStrategy": "Always"}}, {"substitute": {}}),
        (
            {"postBuild": {"substituteFrom": [{"kind": "Secret", "name": "v", "optional": True}]}},
            {
                "substituteFrom": [
                    {"kind": "Secret", "name": "v", "optional": True, "namespace": FLUX}
                ]
            },
        ),
        (
            {"decryption": {"provider": "sops", "secretRef": {"name": "keys"}}},
            {"decryption": {"secretRef": {"name": "keys", "namespace": FLUX}}},
        ),
        (
            {"healthCheckExprs": [{"apiVersion": "a.example/v1", "kind": "B", "current": "true"}]},
            {"health": [{"group": "a.example", "kind": "B", "ready": "true"}]},
        ),
        (
            {"dependsOn": [{"name": "a"}, {"name": "b", "namespace": "n"}, {"name": FLUX}]},
            {"dependsOn": [{"name": "a.flux-system"}, {"name": "b.n"}]},
        ),
    ],
)
def test_each_field_keeps_its_meaning(follow, given, expected):
    spec = follow(APPS | {"root/a.yaml": kustomization("apps", **given)}).spec("GitSync")
    assert {name: spec.get(name) for name in expected} == expected


def test_in_progress_is_asked_first(follow):
    rule = {"apiVersion": "a.example/v1", "kind": "B", "current": "spec.a", "failed": "spec.b"}
    rules = [rule | {"inProgress": "spec.busy // why"}]
    shown = follow(APPS | {"root/a.yaml": kustomization("apps", healthCheckExprs=rules)})
    (found,) = shown.spec("GitSync")["health"]
    assert found["ready"].split() == ["!(spec.busy", "//", "why", ")", "&&", "(spec.a", ")"]
    assert found["failed"].endswith("&& (spec.b\n)")


def test_what_shapes_the_objects_reaches_them(follow):
    given = {
        "targetNamespace": "prod",
        "namePrefix": "p-",
        "images": [{"name": "registry.example/web", "newTag": "2.0"}],
        "components": ["../more", "../absent"],
        "ignoreMissingComponents": True,
        "commonMetadata": {"labels": {"team": "a"}},
        "force": True,
        "ignore": [
            {"paths": ["/spec/replicas", "/metadata/labels/a.b~1c"], "target": {"kind": "Dep.*"}}
        ],
        "patches": [
            {
                "patch": "- {op: add, path: /spec/paused, value: true}",
                "target": {"kind": "Deployment"},
            }
        ],
    }
    shown = follow(
        {
            "root/a.yaml": kustomization("apps", **given),
            "apps/web.yaml": m.deployment("web", "shop"),
            "more/kustomization.yaml": COMPONENT | {"resources": ["b.yaml"]},
            "more/b.yaml": m.configmap("b"),
        }
    )
    web, other = shown.one("Deployment", "p-web"), shown.one("ConfigMap", "p-b")
    assert web["metadata"]["namespace"] == other["metadata"]["namespace"] == "prod"
    assert web["spec"]["paused"] is True
    assert web["spec"]["template"]["spec"]["containers"][0]["image"] == "registry.example/web:2.0"
    assert web["metadata"]["labels"]["team"] == "a"
    assert web["spec"]["template"]["metadata"]["labels"] == {"app": "web"}
    ours = web["metadata"]["annotations"]
    assert ours["driftmend.dev/ignore"] == 'spec.replicas,metadata.labels["a.b/c"]'
    assert ours["driftmend.dev/replace"] == "true"
    assert "driftmend.dev/ignore" not in other["metadata"]["annotations"]


@pytest.mark.parametrize("whose", ["its own", "its source's"])
def test_what_is_suspended_stays_so(follow, whose):
    resources = [
        kustomization("apps", suspend=whose == "its own"),
        source("GitRepository", FLUX, url=REPO, suspend=whose != "its own", ref={"branch": "main"}),
    ]
    ours = follow(APPS | {"root/a.yaml": resources}).one("GitSync")["metadata"]["annotations"]
    assert "spec.suspend" in ours["driftmend.dev/suspend"]


@pytest.mark.parametrize(
    ("ref", "expected"),
    [
        (None, "master"),
        ({"branch": "b", "tag": "t"}, "t"),
        ({"tag": "t", "name": "refs/pull/1/head"}, "refs/pull/1/head"),
        ({"branch": "b", "commit": "ab" * 20}, "ab" * 20),
    ],
)
def test_another_repository_is_folded_in_and_not_followed(follow, ref, expected):
    url, login = "ssh://git@git.example/acme/other", {"name": "deploy-key"}
    other = source("GitRepository", "other", url=url, ref=ref, interval="2m", secretRef=login)
    sync = kustomization("apps", sourceRef={"kind": "GitRepository", "name": "other"})
    shown = follow(APPS | {"root/a.yaml": [other, sync]})
    spec = shown.spec("GitSync")
    assert (spec["repo"], spec["ref"], spec["schedule"]) == (url, expected, "@every 2m")
    assert spec["secretRef"] == login | {"namespace": FLUX}
    assert shown.names("ConfigMap") == []
    assert "is left unexpanded" in shown.warnings[0]


def test_a_helm_release_becomes_a_chart(follow):
    given = named_chart(version="1.x") | {
        "targetNamespace": "shop",
        "install": {"createNamespace": True, "remediation": {"retries": 3}},
        "upgrade": {"crds": "CreateReplace", "force": True, "disableWait": True},
        "values": {"a": {"b": 1, "c": None}},
        "valuesFrom": [{"kind": "Secret", "name": "s", "valuesKey": "k", "targetPath": "a.b"}],
        "postRenderers": [{"kustomize": {"patches": [{"patch": "x"}], "images": [{"name": "i"}]}}],
        "driftDetection": {"mode": "enabled", "ignore": [{"paths": ["/spec/replicas"]}]},
        "dependsOn": [{"name": "db", "namespace": "data"}],
    }
    shown = follow({"root/a.yaml": [CHARTS, helm_release("web", **given)]})
    assert own(shown.spec("Chart", "web.apps")) == {
        "repo": "https://charts.example",
        "chart": "app",
        "version": "1.x",
        "schedule": "@every 5m",
        "releaseName": "shop-web",
        "targetNamespace": "shop",
        "createNamespace": True,
        "crds": "Apply",
        "force": True,
        "wait": False,
        "values": given["values"],
        "valuesFrom": [given["valuesFrom"][0] | {"namespace": "apps", "overValues": True}],
        "patches": [{"patch": "x"}],
        "kustomize": {"images": [{"name": "i"}]},
        "ignore": [{"paths": ["spec.replicas"]}],
        "dependsOn": [{"name": "db.data"}],
    }
    assert shown.names("HelmRepository") == []


def test_a_target_path_wins_over_values_also_in_a_list_and_only_if_it_is_there(follow):
    template = m.configmap("seen", "apps", values="VALUES")
    text = json.dumps(template).replace('"VALUES"', "{{ toJson .Values | quote }}")
    files = chart_files(more={"values.yaml": "{}"})
    files = {name: data for name, data in files.items() if not name.startswith("templates/")}
    given = {"kind": "ConfigMap", "name": "given", "valuesKey": "url"}
    release = helm_release(
        "web",
        **named_chart("app", "GitRepository", FLUX),
        values={"to": [{"url": "a"}, {"url": "b", "name": "n"}], "kept": "inline"},
        valuesFrom=[
            given | {"targetPath": "to[1].url"},
            given | {"targetPath": "kept", "valuesKey": "absent", "optional": True},
        ],
    )
    root = {"root/a.yaml": [release, m.configmap("given", "apps", url="from-map")]}
    shown = follow(within("app", files | {"templates/seen.yaml": text}) | root)
    assert json.loads(shown.one("ConfigMap", "seen")["data"]["values"]) == {
        "to": [{"url": "a"}, {"url": "from-map", "name": "n"}],
        "kept": "inline",
    }


def test_a_long_release_name_is_shortened_as_flux_does(follow):
    name = "x" * 60
    spec = follow({"root/a.yaml": [CHARTS, helm_release(name)]}).spec("Chart")
    assert spec["releaseName"] == f"{name[:40]}-{hashlib.sha256(name.encode()).hexdigest()[:12]}"
    assert (spec["targetNamespace"], spec["crds"]) == ("apps", "Create")


@pytest.mark.parametrize(
    ("ref", "version"),
    [({"tag": "1.0.0_a"}, "1.0.0+a"), ({"tag": "1.0.0", "semver": "1.x"}, "1.x")],
)
def test_a_chart_ref_is_folded_in(follow, ref, version):
    oci = source("OCIRepository", "web", "apps", url="oci://registry.example/charts/app", ref=ref)
    release = helm_release("web", chartRef={"kind": "OCIRepository", "name": "web"})
    spec = follow({"root/a.yaml": [oci, release]}).spec("Chart")
    assert (spec["repo"], spec["chart"]) == ("oci://registry.example/charts", "app")
    assert spec["version"] == version


def test_a_chart_in_git_is_rendered_down_to_its_objects(follow):
    files = ["./charts/app/values.yaml", "env/prod.yaml"]
    given = named_chart("./charts/app", "GitRepository", FLUX, valuesFiles=files)
    chart = within("charts/app", chart_files(more={"values.yaml": "key: own"}))
    shown = follow(
        chart | {"root/a.yaml": helm_release("web", **given), "env/prod.yaml": "key: prod"}
    )
    assert "repo" not in shown.spec("Chart")
    settings = shown.one("ConfigMap")
    assert (settings["metadata"]["namespace"], settings["data"]["key"]) == ("apps", "prod")


def test_sources_and_variables_are_found_in_a_folder_that_is_read_later(follow):
    variables = {"substituteFrom": [{"kind": "ConfigMap", "name": "settings"}]}
    shown = follow(
        {
            "root/a.yaml": [kustomization("apps", postBuild=variables), kustomization("infra")],
            "apps/web.yaml": helm_release("web", values={"host": "web.${DOMAIN}"}),
            "infra/deeper.yaml": kustomization("sources"),
            "sources/all.yaml": [CHARTS, m.configmap("settings", FLUX, DOMAIN="example.com")],
        }
    )
    spec = shown.spec("Chart")
    assert (spec["repo"], spec["values"]) == ("https://charts.example", {"host": "web.example.com"})
    assert [each for each in shown.warnings if "not in the cache" not in each] == []


def test_an_artifact_of_whole_folders_is_a_view_of_its_repository(follow):
    copy = [
        {"from": f"@git/apps/{name}/**", "to": f"@artifact/{name}/"} for name in ("base", "prod")
    ]
    spec = {
        "sources": [{"alias": "git", "kind": "GitRepository", "name": FLUX}],
        "artifacts": [{"name": "apps", "copy": copy}],
    }
    generator = m.manifest(
        "source.extensions.fluxcd.io/v1beta1", "ArtifactGenerator", "a", FLUX, spec=spec
    )
    sync = kustomization(
        "apps", path="./prod", sourceRef={"kind": "ExternalArtifact", "name": "apps"}
    )
    files = {"root/a.yaml": [generator, sync], "apps/prod/a.yaml": m.configmap("a", "shop")}
    assert follow(files).spec("GitSync")["path"] == "apps/prod"
    copy[0]["to"] = "@artifact/elsewhere/"
    assert "spec.artifacts[0].copy is supported only for" in follow(files).refusals[0]


@pytest.mark.parametrize(
    ("resources", "cause"),
    [
        (
            [kustomization("bad", kubeConfig={"secretRef": {"name": "a"}})],
            "spec.kubeConfig is not supported",
        ),
        ([kustomization("bad", prun=True)], "spec.prun is not a known field; did you mean prune?"),
        ([kustomization("bad", prune="false")], "spec.prune must be true or false"),
        ([kustomization("bad", sourceRef=None)], "spec.sourceRef is missing"),
        ([kustomization("bad", dependsOn=["a"])], "spec.dependsOn[0] must be a map"),
        ([kustomization("bad", dependsOn=[{"name": "a", "readyExpr": "b"}])], "readyExpr is not"),
        (
            [kustomization("bad", ignore=[{"paths": ["/a"], "target": {"name": "(a+)+"}}])],
            "only . .*",
        ),
        (
            [helm_release("bad")],
            "names HelmRepository flux-system/charts, which is not in any synced directory",
        ),
        (
            [CHARTS, helm_release("bad", install={"disableHooks": True})],
            "install.disableHooks is not",
        ),
        (
            [CHARTS, helm_release("bad", **named_chart(verify={"provider": "cosign"}))],
            "spec.verify is not",
        ),
        ([CHARTS, helm_release("bad", **named_chart(version="newest"))], "spec.version is wrong"),
        (
            [
                source("HelmRepository", "charts", url="oci://a.example", provider="aws"),
                helm_release("bad"),
            ],
            "HelmRelease apps/bad: HelmRepository flux-system/charts: spec.provider is not",
        ),
        (
            [m.manifest("fluxcd.controlplane.io/v1", "ResourceSet", "bad", FLUX, spec={})],
            "ResourceSet flux-system/bad: this kind is not supported; commit the resources",
        ),
        ([helm_release("bad") | {"kind": "HelmRelase"}], "check its spelling"),
        ([helm_release("bad") | {"apiVersion": "helm.fluxcd.io/v1"}], "and its apiVersion"),
    ],
)
def test_what_cannot_be_honoured_is_refused_by_name_and_alone(follow, resources, cause):
    shown = follow(APPS | {"root/bad.yaml": resources, "root/good.yaml": kustomization("apps")})
    (refusal,) = shown.refusals
    assert refusal.startswith("root/bad.yaml:")
    assert cause in refusal
    assert shown.names("ConfigMap") == ["shop/a"]


def test_a_refusal_points_through_kustomize_to_the_line_that_the_user_wrote(follow):
    head = "apiVersion: kustomize.toolkit.fluxcd.io/v1\nkind: Kustomization\n"
    head += "metadata:\n  name: a\nspec:\n"
    files = {
        "base/kustomization.yaml": {"resources": ["a.yaml"]},
        "base/a.yaml": head + "  sourceRef: {kind: GitRepository, name: flux-system}\n",
        "root/kustomization.yaml": {
            "resources": ["../base"],
            "patches": [{"path": "p.yaml"}],
            "namePrefix": "x-",
        },
        "root/p.yaml": "# Elsewhere.\n"
        + head
        + "  prune: true\n  kubeConfig: {secretRef: {name: b}}\n",
    }
    assert follow(files).refusals[0].startswith("root/p.yaml:8: Kustomization default/x-a: ")
    files["root/p.yaml"] = head + "  prune: true\n"
    files["base/a.yaml"] += "  forse: true\n"
    assert follow(files).refusals[0].startswith("base/a.yaml:7: ")


def test_a_patch_that_fails_names_the_kustomization_that_has_it(follow):
    patches = [{"patch": "- {op: remove, path: /absent}", "target": {"kind": "ConfigMap"}}]
    (problem,) = follow(APPS | {"root/a.yaml": kustomization("apps", patches=patches)}).problems
    assert "apps.flux-system (from root/a.yaml:1): kustomize: " in problem


def test_fluxs_own_parts_are_left_out_with_one_warning_for_each_kind(follow):
    def of_flux(base):
        return base | {
            "metadata": base["metadata"] | {"labels": {"app.kubernetes.io/part-of": "flux"}}
        }

    alerts = [m.manifest("notification.toolkit.fluxcd.io/v1beta3", "Alert", n, FLUX) for n in "ab"]
    parts = [m.namespace_named(FLUX), m.deployment("helm-controller"), m.service("webhook")]
    crd = m.crd("helm.toolkit.fluxcd.io", "HelmRelease")
    release = helm_release("flux", **named_chart("flux2"))
    shown = follow({"root/a.yaml": [*alerts, *map(of_flux, parts), crd, CHARTS, release]})
    assert [each["kind"] for each in shown.objects] == ["Namespace"]
    assert shown.warnings == [
        "Flux's kind Alert is left out",
        "the objects of Flux's own installation are left out",
    ]


def test_only_the_tools_that_are_named_are_translated(follow):
    shown = follow({"root/a.yaml": kustomization("apps")}, translate=["argocd"])
    assert (shown.names("Kustomization"), shown.names("GitSync")) == (["flux-system/apps"], [])


@pytest.mark.parametrize("settings", [{}, {"postBuild": {"substitute": {"A": "b"}}}])
def test_the_bootstraps_own_kustomization_doubles_nothing(follow, settings):
    bootstrap = source(
        "GitRepository", FLUX, url="ssh://git@old.example/a/b", ref={"branch": "prod"}
    )
    resources = [bootstrap, kustomization(FLUX, path="./root", **settings), kustomization("apps")]
    shown = follow(
        APPS | {"root/a.yaml": resources, "root/b.yaml": m.configmap("b", "shop", a="${A}")}
    )
    assert sorted(shown.names("ConfigMap")) == ["shop/a", "shop/b"]
    assert shown.one("ConfigMap", "b")["data"] == {"a": "b" if settings else "${A}"}
    assert shown.names("GitSync") == ["flux-system.flux-system"] * bool(settings) + [
        "apps.flux-system"
    ]
    assert shown.warnings == []


def test_one_that_names_an_account_is_a_tenant_and_so_is_all_below_it(follow):
    team = kustomization("apps", "team", serviceAccountName="deployer")
    inner = [kustomization("inner", "team"), helm_release("web", "team"), CHARTS]
    first = kustomization("first", dependsOn=[{"name": "apps", "namespace": "team"}], path="inner")
    files = {"root/a.yaml": [team, first], "apps/a.yaml": inner, "inner/a.yaml": "# empty"}
    shown = follow(files)
    assert shown.names("GitSync") == ["team/apps", "first.flux-system", "team/inner"]
    assert shown.names("Chart") == ["team/web"]
    assert shown.spec("GitSync", "inner")["serviceAccountName"] == "deployer"
    assert shown.spec("GitSync", "first.flux-system")["dependsOn"] == [
        {"name": "apps", "namespace": "team"}
    ]


@pytest.mark.parametrize(
    ("resources", "cause"),
    [
        ([kustomization("x", "driftmend-system")], "its namespace must not be driftmend-system"),
        (
            [kustomization("x", "team", dependsOn=[{"name": "a", "namespace": FLUX}])],
            "its own namespace",
        ),
        ([kustomization("x", "team", decryption={"provider": "sops"})], "needs a secretRef"),
        (
            [
                source(
                    "HelmRepository", "charts", url="https://a.example", secretRef={"name": "s"}
                ),
                helm_release("x", "team"),
            ],
            "needs an object in flux-system, and a tenant in team has only",
        ),
    ],
)
def test_a_tenant_reaches_nothing_outside_its_namespace(follow, resources, cause):
    team = kustomization("apps", "team", serviceAccountName="deployer")
    shown = follow({"root/a.yaml": team, "apps/a.yaml": resources}, decryption={"ambient": True})
    (refusal,) = shown.refusals
    assert cause in refusal
    assert "decryption" not in shown.objects[0]["spec"]


def test_what_is_translated_from_a_signed_repository_must_be_signed_too(follow):
    verify = {"secretRef": {"name": "signers"}}
    shown = follow(
        APPS | {"root/a.yaml": kustomization("apps")}, verify=verify, secretRef={"name": "git"}
    )
    assert shown.spec("GitSync")["verify"] == verify
    assert shown.spec("GitSync")["secretRef"] == {"name": "git"}


def test_sourceignore_is_honoured_under_translate_alone(follow):
    files = APPS | {
        "root/a.yaml": kustomization("apps"),
        ".sourceignore": "/*\n!/root/\n!/apps/\n*.draft.yaml\n",
        "apps/b.draft.yaml": "[broken",
        "apps/old/.sourceignore": "*.yaml\n!keep.yaml\n",
        "apps/old/c.yaml": "[broken",
        "apps/old/keep.yaml": m.configmap("keep", "shop"),
    }
    assert follow(files).names("ConfigMap") == ["shop/a", "shop/keep"]
    assert len(follow(files, "apps", translate=[]).problems) == 2


def test_json_is_not_applied_as_flux_does_not_read_it(follow):
    files = {"root/a.yaml": kustomization("apps"), "apps/b.json": json.dumps(m.configmap("b"))}
    assert follow(APPS | files).names("ConfigMap") == ["shop/a"]
