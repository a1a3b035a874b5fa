"""The notification of a deploy, from the history and the change that a GitSync stores."""

import asyncio
import json
from datetime import UTC, datetime, timedelta

from driftmend.core.objects.annotations import HOLD
from driftmend.core.render.intent import Intent, Render
from driftmend.core.status.status import without_nulls
from driftmend.owners.gitsync import history
from driftmend.owners.gitsync.rollback import Recorder
from driftmend.owners.gitsync.select import Commit
from driftmend.owners.gitsync.status import enforcing
from driftmend.runtime.notify import Notifier, deployed
from tests.support.forges import mock_forge
from tests.support.pure import gitsync, thing


def settings(value, name="settings"):
    return thing("ConfigMap", name, data={"key": value})


class Story:
    def __init__(self):
        self.status, self.files, self.told = {}, {}, []
        self.now = datetime(2026, 3, 1, tzinfo=UTC)

    async def read(self, revision):
        return self.files.get(revision)

    def enforce(self, revision, *manifests, ready=True, held=False, subject="Change"):
        self.now += timedelta(minutes=1)
        files = self.files.setdefault(revision, Render(tuple(map(Intent.of, manifests))))
        sync = gitsync(status=self.status, annotations={HOLD: revision} if held else None)
        commit = Commit(revision, files, subject=subject)
        fields = asyncio.run(Recorder(sync, self.read, ()).fields(commit, None, self.now))
        if ready:
            fields["history"] = history.was_ready(fields["history"], revision)
        self.status = without_nulls(self.status | enforcing(sync, revision) | fields)
        self.told += filter(None, [deployed(sync, gitsync(status=self.status), self.now)])

    @property
    def revisions(self):
        return [each["revision"] for each in self.told]


def test_only_a_commit_that_changed_objects_and_became_ready_is_told():
    story = Story()
    story.enforce("empty")
    story.enforce("a", settings("1"))
    story.enforce("a")
    story.enforce("readme", settings("1"))
    story.enforce("broken", settings("2"), ready=False)
    story.enforce("slow", settings("3"), ready=False)
    story.enforce("docs", settings("3"))
    assert story.revisions == ["a", "slow"]
    assert story.told[1]["previousRevision"] == "broken"


def test_a_rollback_is_no_deploy_and_the_return_from_it_is():
    story = Story()
    story.enforce("a", settings("1"))
    story.enforce("b", settings("2"))
    story.enforce("a", held=True)
    story.enforce("b")
    assert story.revisions == ["a", "b", "b"]


def test_it_names_objects_and_operations_but_no_value_and_mentions_nobody():
    story = Story()
    story.enforce("a", thing("Secret", "db", data={"password": "b2xk"}), settings("1"))
    story.enforce("b", thing("Secret", "db", data={"password": "bmV3"}), subject="<!channel> hi")
    news = story.told[1]
    assert news["text"].splitlines() == [
        "GitSync driftmend-system/default has deployed b: &lt;!channel&gt; hi",
        "delete ConfigMap shop/settings",
        "update Secret shop/db",
    ]
    secret = {"kind": "Secret", "namespace": "shop", "name": "db"}
    assert news["changes"][1] == {"object": secret, "operation": "update"}
    assert news["subject"] == "<!channel> hi"


def test_it_is_bounded():
    story = Story()
    story.enforce("a", *(settings("1", f"{number:0250}") for number in range(100)))
    (news,) = story.told
    assert (len(news["changes"]), news["omittedChanges"]) == (20, 80)
    assert len(json.dumps(news)) < 12_000


def test_changes_that_are_not_known_are_not_taken_from_another_commit():
    story = Story()
    story.enforce("a", settings("1"))
    del story.files["a"]
    story.enforce("b", settings("2"))
    assert (story.told[1]["revision"], story.told[1]["changes"]) == ("b", None)


def test_the_flag_needs_a_receiver(invoke):
    result = invoke("run", "--notify-deployed")
    assert result.exit_code == 2
    assert "--notify-deployed needs --notify-url-file" in result.output


def test_a_receiver_that_asks_for_a_pause_gets_it(servers, tmp_path):
    """A shutdown tries again at once, unless the pause is longer than it can wait."""
    story = Story()
    story.enforce("a", settings("1"))

    async def tell_and_stop():
        notifier = Notifier(tmp_path / "url", tells_deployed=True)
        async with notifier.outbox.sending():
            notifier.tell(gitsync(), gitsync(status=story.status))

    with mock_forge() as receiver:
        (tmp_path / "url").write_text(receiver.url)
        receiver.next_answers += [(429, "Slow down", {"Retry-After": n}) for n in ("1", "42", "1")]
        asyncio.run(tell_and_stop())
        assert len(receiver.next_answers) == 1
