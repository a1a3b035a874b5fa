"""Previews and syncs inside the test's process, where they share one set of workers."""

import asyncio
from collections.abc import Iterator
from contextlib import AsyncExitStack, contextmanager, nullcontext
from pathlib import Path
from typing import Any

from driftmend.cli.change import previewed
from driftmend.cli.commands.sync import sync_once
from driftmend.core.cron import parse_schedule
from driftmend.core.plan.preview import Preview
from driftmend.engine.code import Code
from driftmend.engine.engine import Engine
from driftmend.kube.config import Target
from driftmend.preview.change import Change
from driftmend.programs.folders import cache_folder
from driftmend.runtime.settings import Settings
from driftmend.source.git.repository import GitCache
from tests.support.access import Sync
from tests.support.cluster import Cluster
from tests.support.previews import diff_of


class Session:
    def __init__(self, runner: asyncio.Runner, engine: Engine, cluster: Cluster, git: Path) -> None:
        class Started(Code):
            def engine(self) -> Any:
                return nullcontext(engine)

        self._runner = runner
        self._engine = engine
        self._target = Target(cluster.daemon_kubeconfig)
        schedule = parse_schedule("@every 1m")
        self._settings = Settings(self._target, schedule, git, watch=False, code=Started())

    def preview(
        self,
        folder: Path | None = None,
        *,
        kubeconfig: Path | None = None,
        namespace: str | None = None,
        **change: Any,
    ) -> Preview:
        target = Target(kubeconfig) if kubeconfig else self._target
        work = previewed(Change(folder, **change), target, self._engine, namespace)
        return self._runner.run(work)

    def diff(self, folder: Path, base: str, **spec: Any) -> Preview:
        git = GitCache(cache_folder() / "git")
        return self._runner.run(diff_of(self._engine, git, folder, base, None, spec))

    def sync(self) -> bool:
        """Whether `driftmend sync` would exit 0."""
        return self._runner.run(sync_once(self._settings, None, None))


@contextmanager
def open_session(cluster: Cluster, folder: Path, code: Code | None = None) -> Iterator[Session]:
    with asyncio.Runner() as runner:
        stack = AsyncExitStack()
        engine = runner.run(stack.enter_async_context((code or Code()).engine()))
        try:
            yield Session(runner, engine, cluster, folder / "git")
        finally:
            runner.run(stack.aclose())


def synced(session: Session, sync: Sync, files: dict, **spec: object) -> None:
    sync.repo.commit(files)
    sync.create(**spec)
    assert session.sync()
