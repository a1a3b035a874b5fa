import base64
import json

from hypothesis import given
from hypothesis import strategies as st

from driftmend.core.objects.identity import Key, Type
from driftmend.export import urns
from driftmend.export.placeholders import (
    Placeholders,
    glossary,
    redacted,
    translated,
    unseen_placeholder,
)
from tests.support.manifests import configmap, manifest


def secret(**values):
    data = {name: base64.b64encode(value.encode()).decode() for name, value in values.items()}
    return manifest("v1", "Secret", "login", "shop", data=data)


def test_placeholders_are_equal_just_when_the_secrets_are():
    placeholders = Placeholders()
    old = redacted(secret(user="alice", password="one"), placeholders)["data"]
    new = redacted(secret(user="alice", password="two"), placeholders)["data"]
    assert old["user"] == new["user"]
    assert old["password"] != new["password"]


def test_a_secret_goes_wherever_it_is_quoted_but_renames_nothing():
    page = configmap("shop", "shop", url="db://hunter22@db")
    page["metadata"]["managedFields"] = [{"fieldsV1": {'k:{"name":"hunter22"}': {}}}]
    page["metadata"]["annotations"] = {"kubectl.kubernetes.io/last-applied-configuration": "\\x"}
    hidden = redacted(page, Placeholders(), values={"hunter22", "shop"})
    assert "hunter22" not in json.dumps(hidden)
    assert "\\x" not in hidden["metadata"]["annotations"].values()
    assert Key.of(hidden) == Key.of(page)


def test_redacting_twice_changes_nothing_more():
    once = redacted(secret(kind="secret", password="stand"), Placeholders())
    assert redacted(once, unseen_placeholder) == once


def test_a_glossary_reads_only_the_values_that_it_was_made_of():
    made, meant = {"env": ["plain", "made-of-placeholders"]}, {"env": ["plain", "meant"]}
    entries = glossary(made, meant, "salt")
    assert "made-of-placeholders" not in json.dumps(entries)
    assert entries != glossary(made, meant, "pepper")
    assert translated({"env": ["made-of-placeholders", "other"]}, entries, "salt") == {
        "env": ["meant", "other"]
    }


@given(st.lists(st.text(":$%3A \n'é", min_size=1), min_size=2, max_size=2, unique=True))
def test_no_name_breaks_a_urn_or_shares_one(names):
    parent = urns.of_owner(urns.ROOT, Key("example.com", "Site", "shop", "web"))
    made = [urns.of_child(parent, Type("v1", "Role"), Key("", "Role", "", n)) for n in names]
    assert made[0] != made[1]
    for urn in made:
        assert len(urn.split("::")) == 4
        assert ":::" not in urn
        assert urn.count("$") == 1
