import json
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from driftmend.core.problems import Reason
from driftmend.core.render.intent import canonical
from driftmend.source import limits
from driftmend.source.yaml.objects import read_objects
from tests.support.shapes import config_map, names, problems

SAMPLES = Path(__file__).parents[2] / "support" / "samples"
EXPECTED = json.loads((SAMPLES / "expected.json").read_text())
TYPE = "apiVersion: v1\nkind: ConfigMap\n"
HEAD = f"{TYPE}metadata:\n  name: a\n"
LAUGHS = "".join(f"k{n}: &k{n} [{f'*k{n - 1},' * 9}]\n" for n in range(1, 30))


def read(text):
    return read_objects(text if isinstance(text, bytes) else text.encode(), "f.yaml")


@pytest.mark.parametrize("name", sorted(file.name for file in (SAMPLES / "read").iterdir()))
def test_samples_are_read_as_kubectl_reads_them(name):
    contents = read((SAMPLES / "read" / name).read_bytes())
    assert problems(contents) == []
    assert canonical([each.manifest for each in contents.documents]) == canonical(EXPECTED[name])


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("forgotten-separator", "8: duplicate key 'apiVersion'; is a '---' missing above it?"),
        ("merge-conflict", "7: a merge conflict is not resolved"),
        ("misspelt-kind-key", "1: kind is missing; write 'kind', not 'Kind'"),
        ("tab-indent", "7: not valid YAML: indent with spaces, not tabs"),
    ],
)
def test_bad_samples_are_refused_with_line_and_cause(name, message):
    contents = read((SAMPLES / "refuse" / f"{name}.yaml").read_bytes())
    assert problems(contents) == [f"f.yaml:{message}"]
    assert contents.problems[0].reason is Reason.INVALID_MANIFEST


@pytest.mark.parametrize(
    ("text", "line", "cause"),
    [
        ("```yaml\nkind: A\n```\n", 1, "Markdown fence"),
        ("apiVersion:\xa0v1\nkind: A\n", 1, "no-break space"),
        ("apiVersion: v1\nkind:\xa0A\nmetadata: {}\n", 2, "no-break space"),
        ('// a note\n{\n  "kind": "A"\n}\n', 1, "JSON has no comments"),
    ],
)
def test_what_pasting_leaves_in_a_file_is_named(text, line, cause):
    (problem,) = problems(read(text.encode()))
    assert problem.startswith(f"f.yaml:{line}: ")
    assert cause in problem


def test_the_same_object_twice_keeps_both_places():
    contents = read((SAMPLES / "refuse" / "same-object-twice.yaml").read_bytes())
    assert [str(each.origin) for each in contents.documents] == ["f.yaml:1", "f.yaml:9"]


REFUSED = {
    "kind alone": ("kind: ConfigMap\n", "1: apiVersion is missing"),
    "apiVersion alone": ("apiVersion: v1\n", "1: kind is missing"),
    "metadata alone": ("metadata: {name: a}\n", "1: apiVersion is missing"),
    "no metadata": (TYPE, "1: metadata must be a mapping"),
    "number as name": (f"{TYPE}metadata:\n  name: 1\n", "4: metadata.name must be a string"),
    "path as name": (f"{TYPE}metadata:\n  name: a/b\n", "4: metadata.name must have"),
    "dots as name": (f"{TYPE}metadata:\n  name: ..\n", "4: metadata.name must have"),
    "namespace": (f"{HEAD}  namespace: a?b\n", "5: metadata.namespace must be at most"),
    "apiVersion": (HEAD.replace("v1", "../v1"), "1: apiVersion must look like"),
    "label": (f"{HEAD}  labels:\n    a: no\n", "6: metadata.labels.a must be a string"),
    "labels": (f"{HEAD}  labels: [a]\n", "5: metadata.labels must be a mapping"),
    "generateName": (f"{TYPE}metadata:\n  generateName: a-\n", "4: generateName is only for hooks"),
    "SOPS": (f"{HEAD}sops:\n  mac: hunter2\n", "5: SOPS is not supported"),
    "LFS": ("version https://git-lfs.github.com/spec/v1\noid sha256:0\n", "1: Git LFS"),
    "stray separator": (f"{HEAD}---\ndata: {{a: hunter2}}\n", "6: this document has neither"),
    "bare text": ("hunter2\n", "1: expected an object"),
    "bare list": (json.dumps([config_map("a")]), "1: a bare list"),
    "items": (f"{HEAD}items: []\n", "5: kubectl treats anything with items as a List"),
    "after the end": (f"{HEAD}...\ndata: hunter2\n", "6: not valid YAML"),
    "after dashes": (f"{HEAD}--- hunter2\n", "5: only a space and a comment"),
    "open quote": (f'{HEAD}data: "hunter2\nb: c\n', "5: not valid YAML"),
    "escape": (f'{HEAD}data: "\\hunter2"\n', "5: not valid YAML"),
    "tag": (f"{HEAD}data: !hunter2\n", "5: this YAML tag is not supported"),
    "wrong tag": (f"{HEAD}data: !!int hunter2\n", "5: the value does not fit"),
    "alias": (f"{HEAD}data: *hunter2\n", "5: this alias has no anchor"),
    "alias loop": (f"{HEAD}data: &a [*a]\n", "5: this alias is inside"),
    "template": (f"{HEAD}data: {{{{ hunter2 }}}}\n", "5: a key must be a string"),
    "infinity": (f"{HEAD}data: .inf\n", "5: infinity"),
    "equal keys": (f"{HEAD}data:\n  1: a\n  '1': b\n", "7: duplicate key '1'"),
    "control": (f"{HEAD}data: hunter2\0\n", "5: not valid YAML: control"),
    "stray BOM": (f"{HEAD}\ufeffdata: hunter2\n", "5: this line starts with an invisible"),
    "question mark": (f"{HEAD}data: [hunter2?]\n", "5: inside [ ] or { }, a value with '?'"),
    "slash": (f'{HEAD}é: "hunter2\\/"\n', "5: kubectl does not know the escape"),
    "Latin-1": (f"{HEAD}data: hunter2é\n".encode("latin-1"), "5: not valid UTF-8"),
    "JSON key": ('{"a": "\\ud83d\\ude00",\n"a": 2}', "2: duplicate key 'a'"),
    "JSON syntax": ('{"a": "hunter2"\n"b": 2}', "2: not valid JSON"),
    "JSON surrogate": ('{"a": "\\ud83d"}', "1: a \\u escape is half"),
    "alias bomb": (f"{HEAD}k0: &k0 a\n{LAUGHS}", "11: aliases expand past the limit"),
    "text bomb": (f"{HEAD}a: &a {'x' * 10**5}\nb: [{'*a,' * 999}]", "6: aliases expand past"),
    "deep flow": (f"{HEAD}data: {'[' * 10**6}", "5: nested deeper than the limit of 100"),
    "deep block": ("- " * 10**5, "1: nested deeper"),
    "deep JSON": ('{"a":' * 10**5, "1: nested deeper"),
    "deep alias": (f"a: &a {'[' * 60}{']' * 60}\nb: {'[' * 60}*a", "2: nested deeper"),
}


@pytest.mark.parametrize("case", REFUSED)
def test_refusals_give_line_and_cause_but_no_value(case):
    text, start = REFUSED[case]
    found = problems(read(text))
    assert found[0].startswith(f"f.yaml:{start}")
    assert "hunter2" not in "".join(found)


def test_objects_are_counted(monkeypatch):
    monkeypatch.setattr(limits, "OBJECTS", 2)
    assert "more objects than the limit of 2" in problems(read(f"{HEAD}---\n" * 3))[0]


@pytest.mark.parametrize("text", ["replicas: 3\n", '[{"op": "remove", "path": "/a"}]'])
def test_other_yaml_is_skipped_with_a_warning(text):
    contents = read(text)
    assert names(contents) == []
    assert contents.warnings == ("f.yaml: skipped, as it has neither apiVersion nor kind",)


def test_the_servers_own_fields_are_dropped_and_the_users_stay():
    kept = {"argocd.argoproj.io/sync-options": "Prune=false"}
    manifest = config_map("a") | {"status": {"phase": "Active"}}
    manifest["metadata"] |= {"uid": "1", "resourceVersion": "2", "creationTimestamp": None}
    manifest["metadata"] |= {"managedFields": [], "generation": 3}
    manifest["metadata"]["annotations"] = kept | {
        "kubectl.kubernetes.io/last-applied-configuration": "{}"
    }
    (document,) = read(json.dumps(manifest)).documents
    assert document.manifest == config_map("a") | {"metadata": {"name": "a", "annotations": kept}}


def test_nested_and_typed_lists_are_expanded():
    inner = {"apiVersion": "v1", "kind": "List", "items": [config_map("a")]}
    typed = {"apiVersion": "v1", "kind": "SecretList", "items": [{"metadata": {"name": "b"}}]}
    contents = read(json.dumps(inner | {"items": [inner]}) + json.dumps(typed))
    assert names(contents) == ["a", "b"]
    assert contents.documents[1].manifest["kind"] == "Secret"


def test_an_alias_is_a_copy():
    (document,) = read(f"{HEAD}a: &a {{x: [1]}}\nb: {{<<: *a}}\n").documents
    document.manifest["a"]["x"].append(2)
    assert document.manifest["b"] == {"x": [1]}


def test_a_field_is_located_or_else_its_nearest_parent():
    text = f"{HEAD}---\napiVersion: v1\nkind: List\nitems:\n- apiVersion: v1\n  kind: Service\n"
    text += "  metadata: {name: b}\n  spec:\n    ports:\n    - port: 1\n    - name: x\n      80: y"
    origin = read(text).documents[1].origin
    paths = [("spec", "ports", 1, "80"), ("spec", "ports", 0, "name"), ("spec", "x"), ("x",)]
    assert [origin.line, *map(origin.locate, paths)] == [9, 16, 14, 12, 9]
    (document,) = read("\n" + json.dumps(config_map("a", x="😀", y="1"), indent="\t")).documents
    assert document.origin.at(("data", "y")).line == 10


@given(st.sampled_from(["", HEAD, "{"]), st.text("a1: -\n[]{},&*<!?|\"'#", max_size=30) | st.text())
def test_any_text_gives_json_or_a_one_line_problem(head, text):
    contents = read(head + text)
    assert all(canonical(document.manifest) for document in contents.documents)
    assert all(problem.isprintable() for problem in problems(contents))
