"""Argo CD's ApplicationSet: its generators and its two kinds of template."""

import pytest

from driftmend.source import limits
from tests.support import manifests as m
from tests.support.other_tools import REPO, application, application_set

FOLDERS = {
    f"apps/{name}/a.yaml": m.configmap(name.lower().replace("_", "-"))
    for name in ("a", "B_b", "old")
}
GIT = {"repoURL": REPO, "revision": "HEAD"}
DIRECTORIES = {
    "git": GIT | {"directories": [{"path": "apps/*"}, {"path": "apps/old", "exclude": True}]}
}


def listed(*elements, **more):
    return {"list": {"elements": list(elements)}} | more


@pytest.fixture
def expand(follow):
    def expanded(name, namespace, *generators, path="apps/a", files=None, **spec):
        template = application(name, namespace, source={"path": path})
        resource = application_set("set", template, *generators, **spec)
        return follow(FOLDERS | (files or {}) | {"root/set.yaml": resource})

    return expanded


def placed(shown):
    assert shown.refusals == []
    syncs = (each for each in shown.objects if each["kind"] == "GitSync")
    return {
        s["metadata"]["name"].removesuffix(".argocd"): s["spec"]["defaultNamespace"] for s in syncs
    }


@pytest.mark.parametrize(
    ("name", "namespace", "path", "is_go"),
    [
        ("{{ path.basenameNormalized }}", "{{path[0]}}", "{{path}}", False),
        (
            "{{ .path.basename | normalize }}",
            "{{ index .path.segments 0 }}",
            "{{ .path.path }}",
            True,
        ),
    ],
)
def test_each_folder_gets_an_application(expand, name, namespace, path, is_go):
    shown = expand(name, namespace, DIRECTORIES, path=path, goTemplate=is_go)
    assert shown.names("ConfigMap") == ["apps/b-b", "apps/a"]
    assert placed(shown) == {"a": "apps", "b-b": "apps"}


@pytest.mark.parametrize(
    ("name", "is_go"), [("{{app.name}}-{{values.v}}", False), ("{{.app.name}}-{{.values.v}}", True)]
)
def test_files_give_their_content_as_parameters(expand, name, is_go):
    files = {
        "env/x/app.json": '[{"app": {"name": "x"}}, {"app": {"name": "y"}}]',
        "env/p/q/app.json": "app: {name: z}",
    }
    values = {"v": "{{ .p.path.basename }}" if is_go else "{{p.path.basename}}"}
    generator = {
        "git": GIT
        | {"files": [{"path": "env/**/app.json"}], "pathParamPrefix": "p", "values": values}
    }
    assert sorted(placed(expand(name, "n", generator, files=files, goTemplate=is_go))) == [
        "x-x",
        "y-x",
        "z-q",
    ]


def test_a_matrix_gives_the_first_generators_parameters_to_the_second(expand):
    inner = {"git": GIT | {"directories": [{"path": "apps/{{ .only }}"}]}}
    pair = {"matrix": {"generators": [listed({"only": "a"}, {"only": "old"}), inner]}}
    whole = {"matrix": {"generators": [{"clusters": {}}, pair]}}
    shown = expand("{{ .path.basename }}", "{{ .name }}", whole, goTemplate=True)
    assert placed(shown) == {"a": "in-cluster", "old": "in-cluster"}


def test_a_merge_overrides_and_a_selector_narrows(expand):
    base = listed(
        *(
            {"n": name, "to": "usual", "on": on}
            for name, on in zip("abc", (True, True, False), strict=True)
        )
    )
    merge = {"mergeKeys": ["n"], "generators": [base, listed({"n": "b", "to": "own"}, {"n": "z"})]}
    selector = {"matchExpressions": [{"key": "on", "operator": "In", "values": ["true"]}]}
    assert placed(expand("{{n}}", "{{to}}", {"merge": merge, "selector": selector})) == {
        "a": "usual",
        "b": "own",
    }


def test_a_template_patch_and_a_generators_template_override_the_template(expand):
    patch = (
        "spec:\n  syncPolicy:\n    automated: {{ if .auto }}{prune: false}{{ else }}null{{ end }}\n"
    )
    generator = listed({"n": "a", "auto": True}, {"n": "b", "auto": False})
    generator["list"]["template"] = {
        "metadata": {},
        "spec": {"project": "", "destination": {"namespace": "own"}},
    }
    shown = expand("{{ .n | upper | lower }}", "n", generator, goTemplate=True, templatePatch=patch)
    assert placed(shown) == {"a": "own", "b": "own"}
    assert shown.spec("GitSync", "a.argocd")["prune"] == {"enabled": False}
    assert (
        shown.one("GitSync", "b.argocd")["metadata"]["annotations"]["driftmend.dev/mode"]
        == "observe"
    )


@pytest.mark.parametrize(
    ("policy", "expected"), [({}, "Delete"), ({"preserveResourcesOnDeletion": True}, "Orphan")]
)
def test_resources_are_deleted_with_their_application_unless_preserved(expand, policy, expected):
    assert (
        expand("a", "n", listed({"x": "y"}), syncPolicy=policy).spec("GitSync")["deletionPolicy"]
        == expected
    )


def test_a_parameter_stays_text_whatever_it_holds(expand):
    odd = 'a"\n}}: {{ fail "no" }} <b>\\'
    template = application(
        "a",
        source={
            "helm": {"valuesObject": {"k": "{{ .v }}"}},
            "chart": "c",
            "repoURL": "https://a.example",
        },
    )
    resource = application_set("set", template, listed({"v": odd}), goTemplate=True)
    assert expand("x", "n", files={"root/odd.yaml": resource}).spec("Chart")["values"] == {"k": odd}


@pytest.mark.parametrize(
    ("name", "generator", "spec", "cause"),
    [
        (
            "a",
            {"pullRequest": {"github": {}}},
            {},
            "spec.generators[0].pullRequest is not supported",
        ),
        (
            "a",
            {"clusters": {"selector": {"matchLabels": {"a": "b"}}}},
            {},
            "clusters.selector is not supported",
        ),
        (
            "a",
            listed({"x": "1"}, {"x": "2"}),
            {},
            "spec.template.metadata.name is the same for two",
        ),
        ("{{ x }}", listed({"y": "1"}), {}, "in a result, metadata.name must"),
        (
            "{{ .x | slugify }}",
            listed({"x": "1"}),
            {"goTemplate": True},
            'metadata.name: function "slugify" not defined',
        ),
        (
            "a{{ .x }}",
            listed({"y": "1"}),
            {"goTemplate": True, "goTemplateOptions": ["missingkey=error"]},
            "spec.template.metadata.name uses a parameter that a generator does not give",
        ),
        (
            "a",
            listed({"x": "1"}),
            {"strategy": {"type": "RollingSync"}},
            "spec.strategy.type is supported only as",
        ),
        (
            "a",
            {"matrix": {"generators": [listed({"x": "1"}), listed({"x": "2"})]}},
            {},
            "two values for x",
        ),
    ],
)
def test_a_set_that_cannot_be_honoured_is_refused_by_name(expand, name, generator, spec, cause):
    shown = expand(name, "n", generator, **spec)
    (refusal,) = shown.refusals
    assert refusal.startswith("root/set.yaml:")
    assert cause in refusal
    assert shown.names("GitSync") == []


def test_one_result_that_is_refused_leaves_the_others(expand):
    shown = expand("{{n}}", "n", listed({"n": "a"}, {"n": "absent"}), path="apps/{{n}}")
    (refusal,) = shown.refusals
    assert "Application argocd/absent: spec.source.path names no directory" in refusal
    assert shown.names("GitSync") == ["a.argocd"]


def test_too_many_results_are_refused(expand, monkeypatch):
    monkeypatch.setattr(limits, "APPLICATIONS", 8)
    sides = [listed(*({key: str(n)} for n in range(3))) for key in "xy"]
    assert (
        "than the limit of 8"
        in expand("{{x}}{{y}}", "n", {"matrix": {"generators": sides}}).refusals[0]
    )
