"""Users' packs run as under Pulumi, and a policy that breaks never counts as passed."""

import base64
import json
import shutil
from pathlib import Path

import pytest
import yaml
from structlog.testing import capture_logs

from driftmend.core.problems import Origin
from driftmend.core.render.intent import Intent
from driftmend.core.render.secrets import record_secret_paths
from driftmend.programs.bundled import bundled
from tests.engine.trials import running
from tests.support.pure import key

PACKS = Path(__file__).resolve().parent / "packs"
CONFIG = {"calm": {"n": 2}, "pinned-image": "mandatory", "resource-requests": "disabled"}


def started(folder, packs=PACKS, *stacks, **options):
    (folder / "config.json").write_text(json.dumps(CONFIG))
    folders = [packs / "house", packs / "other"]
    return running(*stacks, policy_folders=folders, policy_config=folder / "config.json", **options)


@pytest.fixture(scope="module")
def house(tmp_path_factory):
    with started(tmp_path_factory.mktemp("config"), timeout=60) as trials:
        yield trials


@pytest.fixture(scope="module")
def hasty(tmp_path_factory):
    """The same packs in another place, with little time for each call."""
    folder = tmp_path_factory.mktemp("elsewhere")
    with started(folder, shutil.copytree(PACKS, folder / "packs"), timeout=1) as trials:
        yield trials


def manifest(name, kind="ConfigMap", **data):
    metadata = {"name": name, "namespace": "shop"}
    return {"apiVersion": "v1", "kind": kind, "metadata": metadata, "data": data or {"count": 3}}


def child(name, **more):
    return Intent.of(manifest(name), Origin(f"{name}.yaml", 1), **more)


def check(trials, *intents, owner=None):
    return trials.run(trials.engine.check(intents, owner and trials.memos[owner]))


def said(trials, *intents):
    return [violation.message for violation in check(trials, *intents)]


def marked(name):
    lines = (PACKS / "house" / "__main__.py").read_text().splitlines()
    (number,) = (n for n, line in enumerate(lines, 1) if line.endswith(f"# <- {name}"))
    return f"house/__main__.py:{number}: "


def test_the_children_of_the_example_break_no_bundled_policy(trials):
    files = sorted((bundled("examples") / "shop").glob("*.yaml"))
    manifests = [each for file in files for each in yaml.safe_load_all(file.read_text())]
    owners = [each for each in manifests if each["kind"] in ("Module", "Memcached")]
    children = [intent for owner in owners for intent in trials.render(owner).intents]
    assert len(children) == 4
    assert check(trials, *children, *map(Intent.of, manifests)) == ()


def test_the_config_sets_the_levels_of_the_bundled_policies(house):
    pod = manifest("a", "Pod") | {"spec": {"containers": [{"name": "a", "image": "a"}]}}
    found = check(house, Intent.of(pod))
    assert [(each.policy, each.level) for each in found] == [
        ("pinned-image", "mandatory"),
        ("run-as-non-root", "advisory"),
    ]


def test_a_policy_sees_what_pulumi_would_show_it(house):
    (found,) = check(house, child("shows"), child("skipped"))
    assert found.message == "kubernetes:core/v1:ConfigMap 3.0 {'words': ['b'], 'n': 2.0}"
    assert (found.policy, found.level) == ("calm", "advisory")
    assert (found.subject, found.origin) == (key("ConfigMap", "shows"), Origin("shows.yaml", 1))


def test_each_pack_finds_its_own_neighbours(house):
    assert said(house, child("neighbours")) == ["house", "other True from a file"]


def test_a_policy_cannot_change_what_the_next_call_sees(house):
    assert said(house, child("meddles"), child("meddled")) == [
        "['a']",
        *said(house, child("shows")),
    ]


def test_a_stack_validation_sees_all_the_children(house):
    (found,) = check(house, child("lonely"))
    assert (found.subject, found.mandatory, found.message) == (None, True, "Nobody is lonely.")
    assert check(house, child("lonely"), child("friend")) == ()
    found = check(house, child("friend"), child("needy", depends_on=(child("friend").key,)))
    assert (found[0].subject.name, found[0].message) == ("needy", "needs ['friend']")


def test_what_is_unknown_is_judged_once_it_is_known(house):
    owner, unknown = key("Owner", "waits"), (("data", "count"),)
    assert check(house, child("shows", unknown=unknown), owner=owner) == ()
    assert len(check(house, child("shows"), owner=owner)) == 1
    assert said(house, child("needy", unknown=unknown)) == ["needs []"]


def test_only_what_changed_is_checked_again(house):
    owner = key("Owner", "many")
    intents = [child(f"counted-{n}") for n in range(150)]
    intents += [child(f"plain-{n}") for n in range(100)] + [child("shows")]

    def checked(owner, *intents):
        with capture_logs() as logs:
            assert [each.subject.name for each in check(house, *intents, owner=owner)] == ["shows"]
        return [entry["text"].rpartition(" ")[2] for entry in logs]

    assert len(checked(owner, *intents)) == 150
    assert check(house, *intents, owner=owner) is check(house, *intents, owner=owner)
    intents[7] = Intent.of(manifest("counted-7", count=4))
    assert checked(owner, *reversed(intents)) == ["counted-7"]
    del house.memos[owner]
    for anew in (owner, None, None):
        assert checked(anew, intents[0], intents[-1]) == ["counted-0"]


@pytest.mark.parametrize(
    ("case", "level", "words"),
    [
        ("raises", "mandatory", "failed: KeyError: 'team'"),
        ("awaits", "advisory", "failed: ValueError: late"),
        ("exits", "mandatory", "sys.exit(0)"),
        ("dies", "mandatory", "os._exit"),
        ("crashes", "mandatory", "crashed its process"),
        ("killed", "mandatory", "lost its process"),
        ("eats", "mandatory", "ran out of memory"),
    ],
)
def test_a_policy_that_breaks_is_a_violation_of_that_object_alone(house, case, level, words):
    broken, other = check(house, child("shows"), child(case), child("fine"))
    assert (broken.subject.name, broken.level) == (case, level)
    assert marked(case) in broken.message
    assert words in broken.message
    assert (other,) == check(house, child("shows"))


def test_a_policy_that_hangs_is_a_violation(hasty):
    (found,) = check(hasty, child("hangs"), child("fine"))
    assert f"{marked('hangs')}the policy did not finish" in found.message
    assert found.mandatory


def test_a_stack_validation_that_dies_is_a_violation_of_the_whole(house):
    (found,) = check(house, child("poison"))
    assert (found.subject, found.mandatory) == (None, True)
    assert marked("poison") in found.message


def test_a_policy_that_keeps_dying_is_given_up_on_but_not_passed(house):
    found = check(house, *(child(f"dies.{n:03}") for n in range(300)))
    assert [each.mandatory for each in found] == [True] * 300
    assert ["was not run" in each.message for each in found] == [False] * 2 + [True] * 298


def test_a_broken_policy_is_tried_again_after_a_while(house, monkeypatch):
    owner, intents = key("Owner", "retried"), [child("counted")]
    intents.append(Intent.of(manifest("quotes", "Secret", a="")))  # It prints, and then raises.

    def runs():
        with capture_logs() as logs:
            check(house, *intents, owner=owner)
        return len(logs)

    assert (runs(), runs()) == (2, 0)
    later = type("Later", (), {"monotonic": staticmethod(lambda: 1e12)})
    monkeypatch.setattr("driftmend.engine.checker.time", later)
    assert runs() == 1


def test_no_secret_reaches_a_message_or_the_log(house):
    plain = {"a": "sésame-one\nsésame-two", "b": "xq"}
    data = {name: base64.b64encode(value.encode()).decode() for name, value in plain.items()}
    recorded = manifest("quotes.1", a='it\'s "sésame"')
    record_secret_paths(recorded, [("data", "a")])
    with capture_logs() as logs:
        messages = said(
            house,
            Intent.of(manifest("quotes", "Secret", **data)),
            Intent.of(recorded),
            Intent.of(manifest("needy", count="sésame"), secret=(("data", "count"),)),
        )
    assert len(messages) == 6
    assert len(logs) == 2
    text = " ".join([*messages, *(entry["text"] for entry in logs)])
    assert not [word for word in ("same", "xq", *data.values()) if word in text]


def test_fingerprints_follow_the_content_and_not_the_place(house, hasty, trials):
    assert house.engine.fingerprints == hasty.engine.fingerprints
    for name in ("stacks", "policies"):
        assert house.engine.fingerprints[name] != trials.engine.fingerprints[name]


def test_each_pack_has_its_own_part_of_the_config(house):
    first, second, third = house.engine.policy_packs
    assert first.folder == bundled("policies")
    assert first.config["resource-requests"]["enforcementLevel"] == "disabled"
    assert second.config["calm"] == {"enforcementLevel": "advisory", "words": ["b"], "n": 2}
    assert third.config == {"neighbours": {"enforcementLevel": "advisory"}}
