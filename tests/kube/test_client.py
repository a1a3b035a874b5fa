import asyncio

import pytest

from driftmend.core.objects.identity import Key, Type
from driftmend.kube.endpoint import Endpoint
from driftmend.kube.errors import ApiError, UnknownKindError
from tests.support.manifests import configmap, manifest

CONFIG_MAPS = Endpoint(Type("v1", "ConfigMap"), "configmaps")


def with_metadata(base, **more):
    return base | {"metadata": base["metadata"] | more}


@pytest.fixture
def apply(connected):
    return lambda body, **more: connected(lambda kube: kube.client.apply(CONFIG_MAPS, body, **more))


def test_an_apply_at_version_1_creates_and_never_updates(apply, here):
    apply(with_metadata(configmap("c", here.namespace, a="1"), resourceVersion="1"))
    with pytest.raises(ApiError) as refusal:
        apply(with_metadata(configmap("c", here.namespace, a="2"), resourceVersion="1"))
    assert refusal.value.code == 409
    assert here.get("ConfigMap", "c")["data"] == {"a": "1"}


def test_an_apply_with_a_uid_updates_that_object_and_never_creates(apply, here):
    uid = here.create(configmap("c", a="1"))["metadata"]["uid"]
    body = with_metadata(configmap("c", here.namespace, a="2"), uid=uid)
    assert apply(body)["data"] == {"a": "2"}

    here.delete("ConfigMap", "c")
    with pytest.raises(ApiError) as refusal:
        apply(body)
    assert refusal.value.code == 409
    assert here.find("ConfigMap", "c") is None

    successor = here.create(configmap("c", a="3"))
    with pytest.raises(ApiError):
        apply(body)
    assert here.get("ConfigMap", "c") == successor


def test_a_dry_run_stores_nothing(apply, here):
    assert apply(configmap("c", here.namespace, a="1"), dry_run=True)["data"] == {"a": "1"}
    assert here.find("ConfigMap", "c") is None


def test_every_character_survives_an_apply(apply, here):
    codes = [*range(0x100), 0x2028, 0x2029, 0xFEFF, 0xFFFD, 0xFFFE, 0xFFFF, 0x1F389, 0x10FFFF]
    data = {f"u{code:x}": f"a {chr(code)} b{chr(code)}" for code in codes}
    data |= {"yes": "yes", "slash": "\\/ \\u0085", "long": "word  " * 1000}
    apply(configmap("c", here.namespace, **data))
    assert here.get("ConfigMap", "c")["data"] == data


def test_a_delete_spares_a_successor_and_a_changed_object(connected, here):
    def delete(**conditions):
        key = Key("", "ConfigMap", here.namespace, "c")
        connected(lambda kube: kube.client.delete(CONFIG_MAPS, key, **conditions))

    first = here.create(configmap("c"))["metadata"]
    here.delete("ConfigMap", "c")
    second = here.create(configmap("c"))["metadata"]
    third = here.patch("ConfigMap", "c", {"data": {"a": "1"}})["metadata"]
    for uid, version in ((first["uid"], None), (second["uid"], second["resourceVersion"])):
        with pytest.raises(ApiError) as refusal:
            delete(uid=uid, resource_version=version)
        assert refusal.value.code == 409
    delete(uid=third["uid"], resource_version=third["resourceVersion"])
    assert here.find("ConfigMap", "c") is None


def test_a_long_list_comes_whole_in_pages(connected, here):
    names = [f"c{number:03}" for number in range(501)]

    async def work(kube):
        for start in range(0, len(names), 10):
            bodies = [configmap(name, here.namespace) for name in names[start : start + 10]]
            await asyncio.gather(*(kube.client.create(CONFIG_MAPS, body) for body in bodies))
        return [page["items"] async for page in kube.client.pages(CONFIG_MAPS, here.namespace)]

    pages = connected(work)
    assert len(pages) > 1
    found = [Key.of(item) for page in pages for item in page]
    assert found == [Key("", "ConfigMap", here.namespace, name) for name in names]


def test_a_name_with_characters_of_urls_is_the_name(connected, here):
    role = manifest("rbac.authorization.k8s.io/v1", "Role", "a:b?c#d e+ü", here.namespace)

    async def work(kube):
        endpoint = await kube.discovery.endpoint(Type.of(role))
        await kube.client.apply(endpoint, role)
        return await kube.client.get(endpoint, Key.of(role))

    assert connected(work)["metadata"]["name"] == "a:b?c#d e+ü"


def test_discovery_knows_scopes_and_other_versions_and_names_what_is_missing(connected):
    async def work(kube):
        assert not (await kube.discovery.endpoint(Type("v1", "Namespace"))).namespaced
        moved = await kube.discovery.any_version(Type("apps/v1beta1", "Deployment"))
        assert moved.type == Type("apps/v1", "Deployment")
        assert {"scale", "status"} <= moved.subresources
        assert await kube.discovery.any_version(Type("absent.example.com/v1", "Widget")) is None
        await kube.discovery.endpoint(Type("apps/v1", "Deploymnet"))

    with pytest.raises(
        UnknownKindError, match="no kind Deploymnet in apps/v1; if you meant Deployment,"
    ):
        connected(work)
