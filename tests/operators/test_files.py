import pytest

from tests.operators.objects import named, only_problem


def test_files_become_children_with_the_groups_options(cases):
    children = named(cases("from_files"))
    one, two, last = children["one"], children["two"], children["last"]
    assert one.manifest["data"] == {"snake_case": "on"}
    assert two.manifest["spec"] == {"enabled": True, "port": 11211}  # as kubectl reads it
    assert (two.origin.file.endswith("files/two.yaml"), two.origin.line) == (True, 8)
    metadata = two.manifest["metadata"]
    assert (metadata["namespace"], metadata["labels"]["of"]) == ("shop", "it")
    annotations = metadata["annotations"]
    assert (annotations["pulumi.com/skipAwait"], annotations["driftmend.dev/prune"]) == (
        "true",
        "false",
    )
    assert (last.manifest["data"], set(last.after)) == ({"count": "2"}, {one.key, two.key})


def test_text_and_objects_keep_their_secrets_and_unknowns(cases):
    children = named(cases("from_text"))
    assert children["text"].manifest["data"] == {"a": "hunter22"}
    assert children["text"].secret == (("data",),)
    assert children["listed"].unknown == (("data", "ip"),)


def test_a_group_whose_text_is_unknown_holds_what_depends_on_it(cases):
    group = "k8s.yaml.v2.ConfigGroup('g', yaml=plan().status['text'])"
    render = cases("evaluate", f"ConfigMap('a', opts=ResourceOptions(depends_on=[{group}]))")
    assert (list(named(render)), render.partial) == (["nightly"], True)
    assert list(map(str, render.report.awaits)) == ["status.text of Plan shop/nightly"]


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ("files=['files/none.yaml']", "cases.py:"),
        ("files=['files/*.yml']", "there is no file files/*.yml beside the stack"),
        ("files=['files/twice.txt']", "twice.txt:5: "),
        ("files='files/two.yaml'", "files must be a list"),
        ("files=['/etc/hostname']", "outside the stack's directory"),
        ("files=['**/../conftest.py']", "outside the stack's directory"),
        ("files=['files/empty.txt']", "empty.txt: it holds no object"),
        ("objs=[{'kind': 'ConfigMap'}]", "each of objs must be a dict"),
        ("yaml='---\\n{apiVersion: v1, kind: Pod, metadata: {name: a}}'", 'add "v1/Pod"'),
    ],
)
def test_a_fault_in_a_group_names_its_place(cases, arguments, words):
    assert words in str(
        only_problem(cases("evaluate", f"k8s.yaml.v2.ConfigGroup('g', {arguments})"))
    )
