"""No object that the API server stores breaks a list, a watch, a reply or the cache."""

import asyncio
import json

import orjson
import pytest
from hypothesis import given
from hypothesis import strategies as st

from driftmend.core.objects.identity import Key, Type
from driftmend.core.objects.limits import NESTING, decode
from driftmend.core.objects.live import Live
from driftmend.core.objects.ownership import mark
from driftmend.kube.transport import Request
from driftmend.source import limits
from tests.support.manifests import crd, manifest
from tests.support.nesting import deep_json, nested
from tests.support.waiting import eventually

OWNER = Key("example.com", "Boss", "shop", "boss")
TOO_DEEP = "is nested deeper than 100 levels; flatten or remove it"


def widget(**fields):
    return manifest("example.com/v1", "Widget", "w", "shop", **fields)


@pytest.fixture
def kind(here):
    """A kind of the test's own, which takes any field."""
    group = f"{here.namespace}.example.com"
    here.create(crd(group, "Widget"))
    for path in (f"/apis/{group}/v1", f"/apis/{group}/v1/widgets"):
        eventually(lambda path=path: here.cluster.request("GET", path)[0] == 200)
    yield Type(f"{group}/v1", "Widget")
    here.delete("CustomResourceDefinition", f"widgets.{group}")


@pytest.mark.parametrize("levels", [101, 250, 1020, 5000])
@pytest.mark.parametrize("section", ["spec", "status"])
def test_a_deep_object_stays_a_child_in_a_list_an_event_and_a_reply(
    connected, here, kind, section, levels
):
    def key(name):
        return Key(*kind.group_kind, here.namespace, name)

    def deepen(name):
        with deep_json():
            here.patch(str(kind), name, {section: {"odd": nested(levels - 2)}})

    async def work(kube):
        endpoint = await kube.discovery.endpoint(kind)
        for name in ("listed", "plain", "watched"):
            mark(child := manifest(*kind, name, here.namespace, spec={"n": 1}), OWNER, None)
            await kube.client.apply(endpoint, child)
        deepen("listed")
        await kube.cache.track(kind)
        deepen("watched")
        await asyncio.to_thread(eventually, lambda: kube.cache.get(key("watched")).health.failure)
        reply = await kube.client.get(endpoint, key("listed"))
        assert kube.cache.failures == []
        return await kube.cache.children_of(OWNER, None), Live(orjson.loads(orjson.dumps(reply)))

    children, replied = connected(work, watch=True)
    assert children[key("plain")].health.ready
    for live in (children[key("listed")], children[key("watched")], replied):
        assert live.health.failure.message == f"{section}.odd {TOO_DEEP}"
        assert live.fault == (live.health.failure.message if section == "spec" else None)
        assert Live(live.manifest).owner == live.owner == OWNER
        assert live.manifest["spec"]["n"] == 1


def test_an_object_as_deep_as_git_may_hold_is_kept_whole(here, kind):
    stored = here.create(manifest(*kind, "w", None, spec=nested(limits.NESTING - 1)))
    live = Live(decode(json.dumps({"items": [stored]}).encode())["items"][0])
    assert (live.manifest, live.fault, live.health.ready) == (stored, None, True)


def test_raw_text_that_is_not_unicode_does_not_break_a_list(connected, here):
    kind = Type("apps/v1", "ControllerRevision")
    data = b'{"\\ud800":"a\\udfff","byte":"\xff","pair":"\\ud83c\\udf89","n":1%b}' % (b"0" * 30)
    body = b'{"metadata":{"name":"r"},"revision":1,"data":%b}' % data

    async def work(kube):
        await kube.client.send(Request("POST", here.path(str(kind)), body=body))
        return await kube.client.items(await kube.discovery.endpoint(kind), here.namespace)

    [found] = connected(work)
    assert Live(found).manifest["data"] == {"�": "a�", "byte": "�", "pair": "🎉", "n": 1e30}


VALUES = st.recursive(
    st.none() | st.booleans() | st.integers(-9, 2**63) | st.text('[]{}"\\,:1é\n'),
    lambda inner: st.lists(inner) | st.dictionaries(st.text('[]{}"\\'), inner),
    max_leaves=10,
)


@given(VALUES)
def test_an_odd_neighbour_changes_nothing_else_in_a_reply(value):
    text = orjson.dumps(value)
    deep = b"[" * 1100 + text + b"]" * 1100
    before, _, huge, after = decode(b"[%b,%b,-1e999,%b]" % (text, deep, text))
    assert (before, huge, after) == (value, None, value)


@pytest.mark.parametrize("body", [b"", b"<html>", b'{"a":', b'{"a":"b', b"[" * 2000, b'"\\x"'])
def test_what_is_not_json_is_still_refused(body):
    with pytest.raises(json.JSONDecodeError):
        decode(body)


@pytest.mark.parametrize("odd", [2**64, -(2**63) - 1, "\ud800", {"\ud800": 1}])
def test_a_value_that_json_cannot_carry_is_named(odd):
    live = Live(widget(spec={"odd": odd, "n": 1}))
    assert live.fault == "spec.odd holds a value that is not valid JSON; correct or remove it"
    assert live.manifest["spec"]["n"] == 1


def test_a_fault_is_one_short_line_and_comes_before_the_status():
    live = Live(widget(status=nested(NESTING), spec={"a\nb" * 1000: nested(100_000)}))
    assert live.fault.startswith("spec.a\\nb")
    assert live.fault.endswith(f"... {TOO_DEEP}")
    assert len(live.fault) < 200


def test_a_copy_that_was_cut_is_still_known_as_too_deep():
    assert Live(Live(widget(spec=nested(300))).manifest).fault == f"spec.a {TOO_DEEP}"


def test_deep_managed_fields_alone_are_no_fault():
    stored = widget()
    stored["metadata"]["managedFields"] = [{"manager": "other", "fieldsV1": nested(5000)}]
    live = Live(stored)
    assert (live.fault, live.health.ready) == (None, True)
