import base64
import re
import uuid

import pytest

from driftmend.core.objects.identity import Key
from driftmend.core.objects.live import Live
from driftmend.core.render.generated import entry_of, store_of
from driftmend.engine.worker.generators import recipe_for
from driftmend.planner.stack import StackMemo
from tests.operators.objects import named, only_problem, shown
from tests.support.pure import live


def store_in(render):
    (intent,) = (each for each in render.intents if each.is_internal)
    manifest = intent.manifest
    manifest["metadata"]["resourceVersion"] = uuid.uuid4().hex
    return Live(manifest)


def password(arguments="length=24"):
    return f"random.RandomPassword('admin', {arguments}).result"


def settled(cases, program, *world):
    """The value, and the Secret that holds it, once that has been written."""
    store = store_in(cases("shows", program, world))
    return shown(cases("shows", program, [store])), store


def test_a_value_is_unknown_until_it_is_stored(cases):
    first = cases("shows", password())
    assert shown(first) is None
    assert [each.key for each in named(first)["shown"].awaits] == [store_in(first).key]
    second = cases("shows", password(), [store_in(first)])
    (stored,) = store_in(first).manifest["data"].values()
    assert shown(second) == base64.b64decode(stored).decode()
    assert named(second)["shown"].secret == (("data", "value"),)
    assert store_in(second).manifest["data"] == store_in(first).manifest["data"]
    assert not second.partial


@pytest.mark.parametrize(
    ("kind", "inputs", "entry", "output", "value"),
    [
        ("RandomPassword", {"length": 24}, "a.9bd042b0", "result", "abcd"),
        ("RandomString", {"length": 24}, "a.662bf61d", "result", "abcd"),
        ("RandomId", {"byteLength": 4}, "a.b8eb1bfd", "b64Url", "YWJjZA"),
        ("RandomBytes", {"length": 4}, "a.357d8db3", "hex", "61626364"),
        ("RandomInteger", {"min": 1, "max": 1000}, "a.f2ed5c9b", "result", 925),
        ("RandomUuid", {}, "a.07821ddf", "result", "88d4266f-d4e6-438d-93b8-45fcf289579d"),
    ],
)
def test_a_stored_value_keeps_its_place_and_its_meaning(kind, inputs, entry, output, value):
    """Never edit these: clusters hold them."""
    store = store_of(Key("db.example.com", "Postgres", "default", "orders"))
    assert store.name == "driftmend.postgres.orders.ae551e7d59"
    recipe = recipe_for(kind, inputs)
    assert (entry_of("a", recipe.inputs), recipe.outputs(b"abcd")[output]) == (entry, value)


def test_each_generator_gives_its_form(cases):
    render = cases("generates_all", live=[store_in(cases("generates_all"))])
    made = named(render)["shown"].manifest["data"]
    assert re.fullmatch(r"[A-Za-z0-9]{12}", made["password"])
    assert len(re.findall(r"\d", made["password"])) >= 4
    assert re.fullmatch(r"[a-z0-9]{6}", made["string"])
    assert int(made["id"].removeprefix("x-"), 16) == int(made["dec"].removeprefix("x-"))
    assert (len(made["id"]), len(made["bytes"])) == (10, 10)
    assert made["integer"] in "789"
    assert uuid.UUID(made["uuid"]).version == 4
    assert all(re.fullmatch(r"[-.\w]+", name, re.A) for name in store_in(render).manifest["data"])


def test_a_value_changes_only_with_its_inputs_or_keepers(cases):
    value, store = settled(cases, password())
    assert settled(cases, password("length=24, special=True, keepers={}"), store)[0] == value
    for arguments in ("length=25", "length=24, keepers={'a': '1'}"):
        new, newer = settled(cases, password(arguments), store)
        assert (new != value, len(newer.manifest["data"])) == (True, 2)
        assert base64.b64decode(newer.manifest["data"]["admin.previous"]).decode() == value
        assert settled(cases, password(), newer)[0] != value  # a revert brings no old one back


def test_a_value_that_is_left_out_for_a_while_is_kept(cases):
    value, store = settled(cases, password())
    without = store_in(cases("shows", "'plain'", [store]))
    assert shown(cases("shows", password(), [without])) == value


def test_protect_lets_the_values_outlast_the_resource(cases):
    usual = store_in(cases("shows", password()))
    kept = store_in(cases("shows", password("length=9, opts=ResourceOptions(protect=True)")))
    assert (bool(usual.controller), bool(kept.controller)) == (True, False)
    for program in ("'plain'", "random.RandomId('other', byte_length=1).hex"):
        assert not store_in(cases("shows", program, [kept])).controller
    assert store_in(cases("shows", password("length=9"), [kept])).controller


def test_no_value_is_made_while_its_loss_could_not_be_noticed(cases):
    render = cases("shows", password(), can_remember=False)
    assert list(named(render)) == ["shown"]
    assert "run `driftmend install`" in str(*render.refusals)


def test_a_deleted_store_is_restored_from_memory_and_never_made_anew_unasked(cases):
    _, store = settled(cases, password())
    memo, status = StackMemo(), {"remembered": {"hasGenerated": True}}
    cases("shows", password(), [store], memo=memo)
    restored = cases("shows", password(), status=status, memo=memo)
    assert store_in(restored).manifest["data"] == store.manifest["data"]

    after_restart = cases("shows", password(), status=status)
    assert list(named(after_restart)) == ["shown"]
    assert f"kubectl create secret generic {store.key.name} -n shop" in str(*after_restart.refusals)
    empty = live("v1", "Secret", store.key.name)
    assert store_in(cases("shows", password(), [empty], status=status)).manifest["data"]


@pytest.mark.parametrize(
    ("program", "words"),
    [
        (password("length=0"), "RandomPassword 'admin': length must be a whole number from 1"),
        (password("length=10**9"), "to 1024"),
        (password("length=2, min_upper=3"), "less than the sum"),
        (password("length=2, upper=False, lower=False, numeric=False, special=False"), "one of"),
        (password("length=2, opts=ResourceOptions(ignore_changes=['length'])"), "not supported"),
        ("random.RandomInteger('n', min=2, max=1)", "min no more than max"),
        ("random.RandomPet('p')", "use one of RandomPassword"),
        ("random.RandomPassword('p', length=9).bcrypt_hash.apply(str)", "bcrypt_hash"),
        (f"{password()}, random.RandomId('admin', byte_length=1)", "generated twice"),
    ],
)
def test_a_generator_that_makes_no_sense_is_named(cases, program, words):
    assert words in only_problem(cases("evaluate", program)).message


@pytest.mark.parametrize("field", ["data", "string_data"])
def test_an_ignored_field_gives_its_stored_value(cases, field):
    stored = live("v1", "Secret", "first", data={"pw": "c3RvcmVk"})
    assert named(cases("ignores", field, [stored]))["copy"].manifest["data"] == {"pw": "c3RvcmVk"}
    new = named(cases("ignores", field))
    assert new["copy"].manifest["data"] == new["first"].manifest["data"]


@pytest.mark.parametrize(
    ("program", "words"),
    [
        ("Secret('a', string_data={'pw': secrets.token_hex()})", "stringData.pw of Secret shop/a"),
        ("ConfigMap(secrets.token_hex(4))", "metadata.name of a ConfigMap"),
        ("ConfigMap('a', data={'n': ConfigMap.get('u', 'tuning').data['n']})", None),
        ("ignores(it)", None),
    ],
)
def test_a_render_that_never_settles_is_stopped_with_the_path(cases, program, words):
    memo, program = StackMemo(), f"ConfigMap.get('t', 'tuning').data.apply(str), {program}"
    for number in range(3):
        world = [live("v1", "ConfigMap", "tuning", data={"n": str(number)})]
        render = cases("evaluate", program, world, memo=memo)
    if words:
        assert only_problem(render).message.startswith(f"{words} differs between two renders")
    else:
        assert render.problems == ()
