"""Argo CD's Application, by its reference."""

import json

import pytest

from tests.support import manifests as m
from tests.support.charts import chart_files, within
from tests.support.other_tools import AUTOMATED, HERE, REPO, application

WEB = {"web/a.yaml": m.configmap("a")}
FINALIZER = "resources-finalizer.argocd.argoproj.io"


def values_in(shown):
    return json.loads(shown.one("ConfigMap", "settings")["data"]["values"])


def test_a_folder_becomes_a_gitsync_that_does_not_recurse(follow):
    files = WEB | {"root/a.yaml": application("web"), "web/deeper/b.yaml": m.configmap("b")}
    shown = follow(files)
    assert shown.spec("GitSync", "web.argocd") == {
        "repo": REPO,
        "path": "web",
        "defaultNamespace": "shop",
        "exclude": ["*/"],
        "prune": {"enabled": True},
        "deletionPolicy": "Orphan",
        "translate": ["flux", "argocd"],
    }
    assert (shown.names("ConfigMap"), shown.warnings) == (["shop/a"], [])


@pytest.mark.parametrize(
    ("directory", "names"),
    [
        ({"recurse": True}, "a b c"),
        ({"recurse": True, "include": "{a.yaml,*/c.yaml}"}, "a c"),
        ({"recurse": True, "exclude": "deep/*"}, "a"),
        ({"recurse": True, "include": "*.yaml", "exclude": "*b.yaml"}, "a c"),
    ],
)
def test_include_and_exclude_choose_the_files(follow, directory, names):
    files = {"web/deep/b.yaml": m.configmap("b"), "web/deep/er/c.yaml": m.configmap("c")}
    shown = follow(
        WEB | files | {"root/a.yaml": application("web", source={"directory": directory})}
    )
    assert shown.names("ConfigMap") == [f"shop/{name}" for name in names.split()]


@pytest.mark.parametrize(
    ("policy", "prunes", "mode"),
    [
        (None, False, "observe"),
        ({"automated": {}}, False, None),
        ({"automated": {"prune": True, "enabled": False}}, True, "observe"),
        (AUTOMATED | {"syncOptions": ["Prune=false"]}, False, None),
    ],
)
def test_nothing_syncs_or_prunes_that_did_not(follow, policy, prunes, mode):
    sync = follow(WEB | {"root/a.yaml": application("web", syncPolicy=policy)}).one("GitSync")
    assert sync["spec"]["prune"] == {"enabled": prunes}
    assert sync["metadata"]["annotations"].get("driftmend.dev/mode") == mode


def test_sync_options_the_finalizer_and_the_wave_are_kept(follow):
    options = ["CreateNamespace=true", "ServerSideApply=true", "Force=true", "Replace=true"]
    policy = AUTOMATED | {
        "syncOptions": options,
        "managedNamespaceMetadata": {"labels": {"a": "b"}},
    }
    app = application("web", syncPolicy=policy)
    app["metadata"] |= {
        "finalizers": [FINALIZER],
        "annotations": {"argocd.argoproj.io/sync-wave": "2"},
    }
    shown = follow(WEB | {"root/a.yaml": app})
    assert shown.spec("GitSync")["deletionPolicy"] == "Delete"
    assert shown.one("GitSync")["metadata"]["annotations"]["argocd.argoproj.io/sync-wave"] == "2"
    assert shown.one("Namespace", "shop")["metadata"]["labels"]["a"] == "b"
    assert shown.one("ConfigMap")["metadata"]["annotations"]["driftmend.dev/replace"] == "true"


def test_ignored_differences_reach_the_objects_that_they_name(follow):
    jq = ['.spec.template.spec.containers[] | select(.name == "main") | .image', '.a[]?.b["c.d"]']
    rules = [
        {
            "group": "apps",
            "kind": "Deployment",
            "jsonPointers": ["/spec/replicas"],
            "jqPathExpressions": jq,
        },
        {"kind": "Deployment", "jsonPointers": ["/of/the/core/group"]},
        {"group": "*", "kind": "*", "name": "a", "jsonPointers": ["/data/list/0"]},
        {"kind": "ConfigMap", "managedFieldsManagers": ["tuner"]},
    ]
    files = {
        "web/web.yaml": m.deployment("web"),
        "root/a.yaml": application("web", ignoreDifferences=rules),
    }
    shown = follow(WEB | files)
    ignored = [
        shown.one(k)["metadata"]["annotations"]["driftmend.dev/ignore"]
        for k in ("Deployment", "ConfigMap")
    ]
    assert ignored == [
        'spec.replicas,spec.template.spec.containers[name=main].image,a[*].b["c.d"]',
        "data.list[0],[manager=tuner]",
    ]


def test_kustomizes_options_and_the_overrides_in_the_folder_are_applied(follow):
    options = {
        "nameSuffix": "-x",
        "commonLabels": {"env": "prod"},
        "replicas": [{"name": "web", "count": "3"}],
        "images": ["registry.example/web=localhost:5000/web:2"],
    }
    files = {
        "root/a.yaml": application("web", source={"kustomize": options}),
        "web/kustomization.yaml": {
            "resources": ["web.yaml"],
            "images": [{"name": "registry.example/web", "digest": "sha256:0"}],
        },
        "web/web.yaml": m.deployment("web"),
    }
    spec = follow(files).spec("Deployment", "web-x")
    assert (spec["replicas"], spec["selector"]["matchLabels"]["env"]) == (3, "prod")
    assert spec["template"]["spec"]["containers"][0]["image"] == "localhost:5000/web:2"
    files["web/.argocd-source-web.yaml"] = {"kustomize": {"images": ["registry.example/web:3"]}}
    image = follow(files).spec("Deployment")["template"]["spec"]["containers"][0]["image"]
    assert image == "registry.example/web:3"


def test_a_folder_with_a_chart_becomes_a_chart_with_argos_order_of_values(follow):
    helm = {
        "valueFiles": ["first.yaml", "absent.yaml", "../env/second.yaml"],
        "ignoreMissingValueFiles": True,
        "values": "lost: true",
        "valuesObject": {"c": "object", "d": "object"},
        "parameters": [
            {"name": "d", "value": "$ARGOCD_APP_NAME"},
            {"name": "list", "value": "{1,a\\,b}"},
            {"name": "e\\.f.g", "value": "true", "forceString": True},
        ],
    }
    files = within("web", chart_files(more={"first.yaml": "a: first\nb: first"}))
    files |= {
        "env/second.yaml": "b: second\nc: second",
        "root/a.yaml": application("web", source={"helm": helm}),
    }
    shown = follow(files)
    assert (shown.spec("Chart")["releaseName"], shown.names("GitSync")) == ("web", [])
    assert values_in(shown) == {
        "a": "first",
        "b": "second",
        "c": "object",
        "d": "web",
        "list": [1, "a,b"],
        "e.f": {"g": "true"},
    }


def test_several_sources_give_an_owner_each_and_lend_their_files(follow):
    remote = {"repoURL": "registry.example/charts", "chart": "db", "targetRevision": "1.x"}
    sources = [
        remote | {"helm": {"valueFiles": ["own.yaml", "$git/env/db.yaml"]}},
        {"repoURL": REPO, "ref": "git"},
        {"repoURL": REPO, "path": "web"},
        {"repoURL": "https://charts.example", "chart": "cache", "targetRevision": "2.0.0"},
    ]
    shown = follow(
        WEB | {"root/a.yaml": application("all", sources=sources), "env/db.yaml": "size: 2"}
    )
    assert (shown.names("Chart"), shown.names("GitSync")) == (
        ["all.argocd", "all-cache.argocd"],
        ["all.argocd"],
    )
    spec = shown.spec("Chart", "all.argocd")
    assert (spec["repo"], spec["version"]) == ("oci://registry.example/charts", "1.x")
    assert (spec["valuesFiles"], spec["values"]) == (["own.yaml"], {"size": 2})


def test_a_chart_of_applications_is_followed_even_if_it_holds_its_own(follow):
    apps = [application("web"), application("apps", "argocd"), application("inner")]
    files = within("apps", chart_files(settings=None, apps=apps)) | within("inner", chart_files())
    shown = follow(WEB | files, "apps")
    assert shown.names("Chart") == ["default.apps", "apps.argocd", "inner.argocd"]
    assert sorted(shown.names("ConfigMap")) == ["shop/a", "shop/settings"]
    assert (shown.refusals, shown.warnings) == ([], [])


def test_another_branch_is_read_from_the_checkout(follow, repo):
    repo.commit({"web/a.yaml": m.configmap("released")})
    repo.git("tag", "v1")
    app = application("web", source={"targetRevision": "v1"})
    assert follow(WEB | {"root/a.yaml": app}).names("ConfigMap") == ["shop/released"]


@pytest.mark.parametrize(
    ("given", "cause"),
    [
        (
            {"destination": {"server": "https://other.example"}},
            "spec.destination.server is not this cluster",
        ),
        ({"destination": {"name": "prod"}}, "spec.destination.name is not this cluster"),
        (
            {"destination": HERE, "source": {"plugin": {"name": "mine"}}},
            "spec.source.plugin is not supported",
        ),
        ({"source": {"path": "jsonnet"}}, "spec.source.path holds Jsonnet"),
        ({"source": {"path": "absent"}}, "spec.source.path names no directory"),
        ({"source": {"path": "../.."}}, "leaves the repository"),
        ({"source": {"targetRevision": "v1.*"}}, "spec.source.targetRevision is a range"),
        (
            {"source": {"helm": {"valueFiles": ["https://a.example/v.yaml"]}}},
            "valueFiles[0] is an address",
        ),
        ({"source": {"helm": {"valueFiles": ["$none/v.yaml"]}}}, "names no source's ref"),
        ({"source": {"helm": {"values": "a: ["}}}, "spec.source.helm.values: in its line 1"),
        (
            {"source": {"helm": {"parameters": [{"name": "a", "value": "$ARGOCD_APP_REVISION"}]}}},
            "uses $ARGOCD_APP_REVISION",
        ),
        ({"syncPolicy": {"syncOptions": ["Prune=flase"]}}, 'syncOptions[0] is "Prune=flase"'),
        (
            {"ignoreDifferences": [{"kind": "A", "jqPathExpressions": [".a | keys"]}]},
            "from character 3",
        ),
    ],
)
def test_what_cannot_be_honoured_is_refused_by_name_and_alone(follow, given, cause):
    bad = application("bad", **given | {"source": {"path": "web"} | given.get("source", {})})
    files = {"root/bad.yaml": bad, "root/good.yaml": application("web"), "jsonnet/a.jsonnet": "{}"}
    shown = follow(WEB | files)
    (refusal,) = shown.refusals
    assert refusal.startswith("root/bad.yaml:")
    assert cause in refusal
    assert shown.names("GitSync") == ["web.argocd"]


def test_a_parents_keys_serve_only_the_applications_beside_it(follow):
    keys = {"decryption": {"secretRef": {"name": "keys"}}}
    tenant = m.gitsync("tenant", REPO, path="theirs", translate=["argocd"], **keys)
    tenant["metadata"]["namespace"] = "shop"
    beside = application("beside", source={"path": "web"})
    beside["metadata"]["namespace"] = "shop"
    files = {"root/a.yaml": tenant, "theirs/a.yaml": [beside, application("other")]}
    shown = follow(WEB | files | {"other/a.yaml": m.configmap("b")})
    assert shown.spec("GitSync", "beside")["decryption"] == keys["decryption"]
    assert "decryption" not in shown.spec("GitSync", "other")


def test_projects_are_left_out_and_rollouts_are_not(follow):
    objects = [
        m.manifest("argoproj.io/v1alpha1", kind, "a", "argocd")
        for kind in ("AppProject", "Rollout")
    ]
    shown = follow({"root/a.yaml": objects})
    assert [each["kind"] for each in shown.objects] == ["Rollout"]
    assert "AppProject is left out, so its limits" in shown.warnings[0]
