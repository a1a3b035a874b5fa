"""What holds for the children of both bundled kinds."""

import re
from random import Random

import pytest

from driftmend.core.objects.managed import MANAGER, our_tree, view
from driftmend.core.render.normalize import normalize
from tests.stacks.rendering import GOLDEN, documents, resource, stack_file
from tests.support.served import serve

KINDS = ["Memcached", "Module"]
PORTS = {"Memcached": {}, "Module": {"ports": [{"containerPort": 80}]}}
ROOTS = {"Deployment": "/apis/apps/v1", "Service": "/api/v1"}
RESTARTS = (
    "The children differ from {}. If the pod template or the selector changed, an upgrade of "
    "driftmend restarts every user's pods, or cannot be applied at all. Put the change behind a "
    "new field that is off by default."
)


def dry_run(cluster, namespace, child):
    child["metadata"]["namespace"] = namespace
    normalize(child)
    plural, name = f"{child['kind'].lower()}s", child["metadata"]["name"]
    status, stored = cluster.request(
        "PATCH",
        f"{ROOTS[child['kind']]}/namespaces/{namespace}/{plural}/{name}",
        child,
        "application/apply-patch+yaml",
        {"fieldManager": MANAGER, "dryRun": "All"},
    )
    assert status == 201, stored["message"]
    return stored


@pytest.mark.parametrize("path", GOLDEN, ids=lambda path: path.stem)
def test_children_stay_exactly_as_they_are(stacks, path):
    owner, *children = documents(path)
    assert stacks.children(owner) == children, RESTARTS.format(path.name)


@pytest.mark.parametrize("kind", KINDS)
def test_the_full_sample_sets_every_field(kind):
    (path,) = (each for each in GOLDEN if each.stem == f"{kind.lower()}-full")
    schema = stack_file(kind.lower())[kind.lower()].schema
    assert documents(path)[0]["spec"].keys() == schema["properties"].keys()


@pytest.mark.parametrize("path", GOLDEN, ids=lambda path: path.stem)
def test_the_server_stores_children_as_rendered_so_they_need_no_dry_run(cluster, namespace, path):
    for child in documents(path)[1:]:
        stored = dry_run(cluster, namespace, child)
        assert view(stored, our_tree(stored))["spec"] == child["spec"]


@pytest.mark.parametrize("path", GOLDEN, ids=lambda path: path.stem)
def test_a_resource_renders_the_same_from_git_and_from_the_server(cluster, stacks, path):
    owner, *children = documents(path)
    name = owner["kind"].lower()
    with serve(cluster, stack_file(name)[name]) as (kind,):
        body = {**owner, "metadata": {"name": "sample"}}
        status, stored = kind.apply(body, dry_run=False)
        assert status == 201, stored["message"]
        status, scale = cluster.request("GET", f"{kind.url}/sample/scale")
    assert stacks.children({**owner, "spec": stored["spec"]}) == children
    assert (status, scale["spec"].get("replicas", 0)) == (200, children[0]["spec"]["replicas"])


@pytest.mark.parametrize("kind", KINDS)
def test_any_name_gives_valid_children_and_a_selector_of_its_own(cluster, namespace, stacks, kind):
    names = ["a-b", "a.b", "1", "a" * 63, "a" * 64, "a" * 252 + "b", "a" * 253, "a" * 51 + ".b" * 9]
    selectors, services = [], []
    for name in names:
        deployment, service = stacks.children(resource(kind, name, **PORTS[kind]))
        assert dry_run(cluster, namespace, deployment)["metadata"]["name"] == name
        services.append(dry_run(cluster, namespace, service)["metadata"]["name"])
        assert service["spec"]["selector"] == deployment["spec"]["selector"]["matchLabels"]
        selectors.extend(service["spec"]["selector"].values())
    assert len(set(selectors)) == len(set(services)) == len(names)
    assert [name for name in services if name in names] == ["a-b", "a" * 63]
    assert [name for name in selectors if name in names] == names[:4]


@pytest.mark.parametrize(
    ("kind", "change"),
    [("Memcached", {"size": 3}), ("Module", {"workerSettings": {"replicas": 3}})],
)
def test_scaling_changes_only_the_replica_count(stacks, kind, change):
    expected = stacks.children(resource(kind))
    expected[0]["spec"]["replicas"] = 3
    assert stacks.children(resource(kind, **change)) == expected


def test_quantities_keep_their_amount_and_are_in_the_servers_form(cluster, namespace):
    rng = Random(1)
    numbers = ["0", "1", "1.5", ".25", "2.", "+3", "1000", "1024", "2048", "1.953125", "0.0001"]
    suffixes = ["", "n", "u", "m", "k", "M", "G", "Ki", "Mi", "Gi", "Ti"]
    written = [0.5, 1000, 2, *(rng.choice(numbers) + rng.choice(suffixes) for _ in range(150))]
    ours = [stack_file("_common")["canonical"](quantity) for quantity in written]

    def stored(quantities):
        containers = [
            {"name": f"c{n}", "image": "x", "resources": {"limits": {"memory": each}}}
            for n, each in enumerate(quantities)
        ]
        body = {
            "metadata": {"name": "quantities"},
            "template": {"spec": {"containers": containers}},
        }
        url = f"/api/v1/namespaces/{namespace}/podtemplates"
        status, made = cluster.request("POST", url, body, params={"dryRun": "All"})
        assert status == 201, made["message"]
        return [c["resources"]["limits"]["memory"] for c in made["template"]["spec"]["containers"]]

    amount = stack_file("_common")["amount"]
    assert stored(ours) == ours
    assert [amount(each) for each in stored(written)] == [amount(each) for each in ours]


@pytest.mark.parametrize("name", ["memcached", "module"])
def test_every_field_has_a_description_and_is_in_the_reference(request, name):
    reference = (request.config.rootpath / "docs" / "kinds.md").read_text()

    def check(schema):
        for field, inner in schema.get("items", schema).get("properties", {}).items():
            assert inner.get("description"), field
            assert re.search(rf"[`.]{field}[`.]", reference), field
            check(inner)

    check(stack_file(name)[name].schema)
