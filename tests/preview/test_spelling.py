"""A misspelt kind, or field of a Secret, is named with its right spelling and shows no secret."""

import pytest

from tests.support import manifests as m
from tests.support.previews import every_output
from tests.support.rendering import follow

__all__ = ["follow"]

VALUES = {"password": "hunter2"}
MEMCACHED = m.memcached("a")["apiVersion"]


def written(api_version, kind, **fields):
    return {"apiVersion": api_version, "kind": kind, "metadata": {"name": "a"}} | fields


@pytest.mark.parametrize(
    ("fields", "advice"),
    [
        ({"stringdata": VALUES}, "stringdata is not a field of a Secret; did you mean stringData?"),
        ({"string_data": VALUES}, "did you mean stringData?"),
        ({"Data": VALUES}, "did you mean data?"),
        ({"spec": {"stringData": VALUES}}, "values belong under data or stringData"),
        (VALUES, "password is not a field of a Secret; values belong under data or stringData"),
        ({"metadata": {"name": "a", "stringData": VALUES}}, "indent it as far as metadata"),
        ({"labels": VALUES}, "move it under metadata"),
        ({"kind": "secret", "stringData": VALUES}, "kind is misspelt; did you mean Secret?"),
        ({"kind": "Secrte", "stringData": VALUES}, "did you mean Secret?"),
    ],
)
def test_a_misspelt_secret_is_refused_without_its_values(diff, fields, advice):
    files = {"root/a.yaml": written("v1", "Secret") | fields}
    added = diff({"root/b.yaml": m.configmap("b")}, files)
    assert added.would_fail
    assert advice in every_output(added)
    corrected = diff(files, {"root/a.yaml": m.secret("a", **VALUES)})
    assert not corrected.would_fail
    assert "hunter2" not in every_output(added) + every_output(corrected)


@pytest.mark.parametrize("api_version", ["core/v1", "apps/v1", "v2"])
def test_a_secret_under_a_wrong_api_version_is_hidden(follow, api_version):
    shown = follow({"root/a.yaml": written(api_version, "Secret", stringdata=VALUES, data=VALUES)})
    assert "hunter2" not in str(shown.problems or shown.objects)


@pytest.mark.parametrize(
    ("api_version", "kind", "meant"),
    [
        (MEMCACHED, "MEMCACHED", "Memcached"),
        (MEMCACHED, "memcached", "Memcached"),
        (MEMCACHED, "Memcacheds", "Memcached"),
        ("driftmend.dev/v1alpha1", "Gitsync", "GitSync"),
        ("v1", "CONFIGMAP", "ConfigMap"),
        ("v1", "namespace", "Namespace"),
        ("apps/v1", "Deploymnet", "Deployment"),
        ("networking.k8s.io/v1", "ingress", "Ingress"),
    ],
)
def test_a_misspelt_kind_is_refused_with_the_right_spelling(follow, api_version, kind, meant):
    (problem,) = follow({"root/a.yaml": written(api_version, kind)}).problems
    assert problem == f"root/a.yaml:2: {kind} default/a: kind is misspelt; did you mean {meant}?"


def test_a_crd_among_the_files_gives_the_spelling(follow):
    spec = {"group": "a.example", "names": {"kind": "TLSRoute"}}
    crd = written("apiextensions.k8s.io/v1", "CustomResourceDefinition", spec=spec)
    (problem,) = follow({"root/a.yaml": [crd, written("a.example/v1", "TlsRoute")]}).problems
    assert problem.endswith("did you mean TLSRoute?")


def test_another_group_may_have_such_a_name(follow):
    kinds = ["MEMCACHED", "Configmap", "secret", "Secret"]
    objects = [written("a.example/v1", kind, spec={"a": "b"}) for kind in kinds]
    objects += [written(MEMCACHED, "MemcachedPool", spec={"a": "b"})]
    assert [each["spec"] for each in follow({"root/a.yaml": objects}).objects] == [{"a": "b"}] * 5
