import base64
import gc
import tracemalloc

import pytest
from hypothesis import given
from hypothesis import strategies as st

from driftmend.core.diff.changes import Change, changes, object_changes
from driftmend.core.diff.ignore import calls_for_replacement, carry, ignored
from driftmend.core.objects.identity import Key
from driftmend.core.objects.managed import fields_in, tree_of, view
from driftmend.core.objects.ownership import mark
from driftmend.core.render.intent import canonical
from driftmend.core.render.normalize import FieldError
from driftmend.core.render.secrets import all_hidden, record_secret_paths, scrub, secret_values
from driftmend.core.wording import printable
from driftmend.source.git.url import redact
from tests.support.pure import thing

JSON = st.recursive(
    st.booleans() | st.integers(0, 2) | st.sampled_from(["", "a", "1", "__x"]),
    lambda inner: (
        st.lists(inner, max_size=3)
        | st.dictionaries(st.sampled_from(["name", "a", "b.c", "__d", "[e]"]), inner, max_size=3)
    ),
    max_leaves=10,
)


def test_list_items_are_named_by_their_merge_key():
    before = {"containers": [{"name": "log", "image": "a"}, {"name": "web", "image": "a"}]}
    after = {"containers": [{"name": "web", "image": "b"}]}
    assert changes(before, after) == (
        Change("containers[name=log]", {"name": "log", "image": "a"}, None),
        Change("containers[name=web].image", "a", "b"),
    )


def test_order_and_type_are_changes():
    a, b = {"name": "A"}, {"name": "B"}
    assert changes({"env": [a, b]}, {"env": [b, a]}) == (
        Change("env[order]", ["A", "B"], ["B", "A"]),
    )
    assert changes({"x": 1}, {"x": True}) == (Change("x", 1, True),)


@given(JSON, JSON)
def test_there_is_a_change_exactly_when_the_values_differ(before, after):
    assert bool(changes({"v": before}, {"v": after})) == (canonical(before) != canonical(after))


def test_a_secret_shows_its_changed_key_and_no_value():
    def secret(password):
        return thing("Secret", "s", data={"user": "YQ==", "password": password})

    assert object_changes(secret("b2xk"), secret("bmV3")) == (
        Change("data.password", "[secret]", "[secret]"),
    )


def test_a_value_stays_hidden_after_the_stack_stops_calling_it_secret():
    before = thing("ConfigMap", "c", data={"url": "db://hunter2"})
    record_secret_paths(before, [("data", "url")])
    after = thing("ConfigMap", "c", data={"copy": "see db://hunter2"})
    assert "hunter2" not in repr(object_changes(before, after))


def test_a_secret_is_scrubbed_from_a_message_in_each_of_its_forms():
    plain = 'line "one"\nline two'
    encoded = base64.b64encode(plain.encode()).decode()
    values = secret_values(thing("Secret", "s", data={"k": encoded}))
    message = f'bad {encoded} or "line \\"one\\"\\nline two" or line "one" line two'
    assert scrub(message, values) == 'bad [secret] or "[secret]" or [secret]'


def test_the_owned_view_leaves_out_what_others_hold():
    live = {"ports": [{"port": 1, "protocol": "TCP"}, {"port": 2, "protocol": "TCP"}], "ip": "x"}
    held = {"f:ports": {'k:{"port":2,"protocol":"TCP"}': {".": {}, "f:port": {}}}}
    assert view(live, held) == {"ports": [{"port": 2}]}


@given(st.sets(st.lists(st.sampled_from(["f:a", "f:b"]), min_size=1, max_size=3).map(tuple)))
def test_a_set_of_fields_survives_the_trip_through_a_tree(fields):
    assert set(fields_in(tree_of(fields))) == fields


def ignoring(paths):
    return thing("Service", "s", annotations={"driftmend.dev/ignore": paths})


def test_ignored_paths_take_their_live_values():
    intent = {"env": [{"name": "A", "value": "1"}, {"name": "B", "value": "1"}], "data": {"a.b": 1}}
    live = {"env": [{"name": "B", "value": "2"}, {"name": "A", "value": "2"}], "spec": {"n": 5}}
    for selector in ignored(ignoring('env[name=A].value, data["a.b"],spec.n')):
        carry(intent, live, selector)
    env = [{"name": "A", "value": "2"}, {"name": "B", "value": "1"}]
    assert intent == {"env": env, "data": {}, "spec": {"n": 5}}


@pytest.mark.parametrize("paths", ["spec[", "spec..x", "metadata.name"])
def test_an_ignored_path_that_cannot_work_is_an_error(paths):
    with pytest.raises(FieldError, match=r"driftmend\.dev/ignore"):
        ignored(ignoring(paths))


@pytest.mark.parametrize(
    ("listed", "changed", "expected"),
    [
        ("*", "data.a", True),
        ("data", "data.a", True),
        ("data.a", "data", True),
        ("data.a", "data.ab", False),
        ("spec.ports[*].port", "spec.ports[name=http].port", True),
        ("*", 'metadata.annotations["driftmend.dev/replace-on-changes"]', False),
        ("data", 'data["odd \\" key"]', True),
    ],
)
def test_replace_on_changes_matches_whole_parts_of_a_path(listed, changed, expected):
    manifest = thing("Service", "s", annotations={"driftmend.dev/replace-on-changes": listed})
    assert calls_for_replacement(manifest, [changed]) is expected


def test_a_login_in_a_gitsyncs_url_is_a_secret():
    def sync(url):
        return thing("GitSync", "apps", spec={"repo": url})

    (rotated,) = object_changes(sync("https://bot:old@h/a"), sync("https://token@h/a"))
    assert rotated == Change("spec.repo", "[secret]", "[secret]")
    (moved,) = object_changes(sync("ssh://git@h/a"), sync("git@h:b"))
    assert moved == Change("spec.repo", "ssh://git@h/a", "git@h:b")


@pytest.mark.parametrize(
    "url", ["https://h/a?token=hunter2", "git://hunter2@h/a", "ssh://me:hunter2/x@h/a"]
)
def test_a_token_in_an_address_that_git_is_never_given_is_a_secret_too(url):
    old, new = (thing("GitSync", "apps", spec={"repo": each}) for each in ("https://h/a", url))
    assert object_changes(old, new) == (Change("spec.repo", "https://h/a", "[secret]"),)


@given(st.lists(st.sampled_from([*"a:/@?#\n", "://", "ssh", "git+", "file", "https", "HTTP"])))
def test_an_address_that_messages_cut_short_is_a_secret_in_a_manifest(pieces):
    url = "".join(pieces)
    if redact(url) != printable(url):
        assert secret_values(thing("GitSync", "apps", spec={"repo": url})) == {url}


def test_render_hides_a_childs_secret_in_its_owners_spec_too():
    owner = thing("Module", "db", spec={"password": "hunter2"})
    child = thing("Secret", "db", data={"password": base64.b64encode(b"hunter2").decode()})
    mark(child, Key.of(owner), None)
    assert all_hidden([owner, child])[0]["spec"] == {"password": "[secret]"}


@pytest.mark.parametrize("garbled", ['[["spec",-9]]', "[[1.5]]", "{", "[3]", '[["data",{}]]'])
def test_garbled_secret_paths_break_nothing(garbled):
    before = thing("Service", "s", annotations={"driftmend.dev/secret-paths": garbled}, spec=[1])
    assert [c.path for c in object_changes(before, before | {"spec": [2]})] == ["spec"]


def test_a_password_in_a_charts_values_is_hidden_by_its_name():
    def chart(**values):
        spec = {"values": values}
        return {
            "apiVersion": "driftmend.dev/v1alpha1",
            "kind": "Chart",
            "metadata": {},
            "spec": spec,
        }

    auth = {"rootPassword": "planted", "API_KEY": "planted", "existingSecret": "db"}
    (change,) = object_changes(chart(), chart(auth=auth))
    assert change.new == {"rootPassword": "[secret]", "API_KEY": "[secret]", "existingSecret": "db"}

    def values(secret):
        return {
            "secretKey": secret,
            "env": [{"name": "DB_PASSWORD", "value": secret}, {"name": "MODE", "value": "fast"}],
            "database": secret if secret == "[secret]" else f"postgres://app:{secret}@db/app",
            "public": ["https://git.example:8443/a@b", "ssh://git@git.example/a"],
        }

    (change,) = object_changes(chart(), chart(app=values("plan/ted")))
    assert change.new == values("[secret]")

    env = values("planted")["env"]
    longer = [{"name": "FIRST", "value": "shown"}, *env]
    told = str(object_changes(chart(env=env), chart(env=longer)))
    assert ("shown" in told, "planted" in told, "MODE" in told) == (True, False, False)


def test_a_diff_leaves_no_value_to_the_garbage_collector():
    changes({"a": 1}, {"a": 2})  # its imports
    gc.disable()
    tracemalloc.start()
    try:
        changes({"data": {"a": "x" * 900_000}}, {"data": {"a": "y" * 900_000}})
        assert tracemalloc.get_traced_memory()[0] < 100_000
    finally:
        tracemalloc.stop()
        gc.enable()
