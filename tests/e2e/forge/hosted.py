"""A GitSync whose repository is on Gitea."""

from driftmend.core.objects.owner import Owner
from driftmend.runtime.commit_status import by_receipt
from tests.support.access import Sync
from tests.support.controlling import NEVER, annotate, store_secret
from tests.support.gitea import Gitea
from tests.support.waiting import eventually


class Hosted:
    def __init__(self, gitea: Gitea, sync: Sync) -> None:
        self.gitea, self.sync = gitea, sync
        self.url = gitea.host(sync.repo, sync.name)
        secret = store_secret(sync.system, sync.name, {"token": gitea.token.encode()})
        self.forge = {"provider": "gitea", "secretRef": secret}

    def commit(self, files) -> str:
        revision = self.sync.repo.commit(files)
        self.sync.repo.git("push", "--quiet", "origin", "main")
        return revision

    def push(self, files, **spec) -> str:
        """Commits, and has the GitSync fetch it."""
        sync, revision = self.sync, self.commit(files)
        if sync.system.find("GitSync", sync.name):
            annotate(sync.system, "GitSync", sync.name, trigger=revision)
        else:
            sync.create(**{"repo": self.url, "schedule": NEVER, "commitStatus": self.forge} | spec)
        return revision

    def states(self, revision: str) -> list[str]:
        return [each["status"] for each in self.gitea.statuses(self.sync.name, revision)]

    def until(self, revision: str, state: str, saying: str = "") -> dict:
        """The commit's latest status, once it is so."""

        def reached() -> dict:
            latest = self.gitea.statuses(self.sync.name, revision)[-1:]
            assert [each["status"] for each in latest] == [state], (latest, self.sync.status)
            assert saying in latest[0]["description"]
            return latest[0]

        return eventually(reached)

    @property
    def error(self) -> str | None:
        return self.sync.status.get("commitStatusDelivery", {}).get("error")

    def until_recorded(self) -> None:
        """Every status has its receipt."""

        def recorded() -> bool:
            sync = Owner.of(self.sync.live)
            return sync.status.get("commitStatusDelivery") == {"posted": sorted(by_receipt(sync))}

        eventually(recorded)
