"""The demo's steps. What it prints under each heading is read from the running system."""

import asyncio
import shlex
import tempfile
import time
from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path

import click
from aiohttp import web

from driftmend.cli.change import previewed
from driftmend.cli.commands.dashboard import announced
from driftmend.cli.commands.install import install_into
from driftmend.cli.commands.sync import sync_once
from driftmend.cli.output.preview.text import as_text
from driftmend.cli.output.steps import say_step
from driftmend.cli.output.terminal import say, table
from driftmend.core.cron import parse_schedule
from driftmend.core.objects.identity import GITSYNC, Key, Type
from driftmend.core.objects.owner import Owner
from driftmend.core.problems import DriftmendError
from driftmend.core.wording import plural
from driftmend.engine.code import Code
from driftmend.install.bootstrap import SyncRequest, ensure_gitsync
from driftmend.kube.client import Client, connect
from driftmend.kube.config import Target
from driftmend.kube.endpoint import Endpoint
from driftmend.kube.transport import Request
from driftmend.preview.change import Change
from driftmend.programs.bundled import bundled
from driftmend.runtime.daemon import Daemon, open_daemon
from driftmend.runtime.settings import Settings
from driftmend.sandbox.audit import count_requests
from driftmend.sandbox.control_plane import Sandbox
from driftmend.sandbox.scratch_repo import ScratchRepo
from driftmend.web.dashboard import mount

_USER = "driftmend"
_LAST_USER = "driftmend-sync"
"""For the last sync alone, so that the audit log tells its requests apart."""
_STEP_TIMEOUT = 120
_DEPLOYMENTS = Endpoint(Type("apps/v1", "Deployment"), "deployments")
_CARTS = Key("apps", "Deployment", "shop", "carts")
_GOOD_TAG, _BAD_TAG = ":1.27-alpine", ":missing"


async def run_demo(keep: bool) -> None:
    began = time.monotonic()
    _heading("Start a real Kubernetes control plane, with a simulated node")
    with tempfile.TemporaryDirectory(prefix="driftmend-demo-") as name:
        folder = Path(name)
        repo = ScratchRepo(folder / "repo", bundled("examples") / "shop")
        async with (
            Sandbox(folder / "cluster", audit=True) as box,
            connect(Target(box.kubeconfig)) as client,
        ):
            version = await client.send(Request("GET", "/version"))
            say(f"kube-apiserver {version['gitVersion']} at {box.server}")
            target = Target(box.kubeconfig_for(_USER, admin=True))
            await install_into(target, None, Code())
            settings = Settings(target, parse_schedule("@every 1s"), folder / "git")
            async with open_daemon(settings, say_step) as daemon:
                await _Demo(box, repo, client, daemon).run()

            _heading("Sync once more, with nothing to do")
            alone = Target(box.kubeconfig_for(_LAST_USER, admin=True))
            if not await sync_once(replace(settings, target=alone), None, None):
                raise DriftmendError("the last sync failed")
            requests, writes = count_requests(box.audit_log, _LAST_USER)
            shown = f"{plural(requests, 'request')} and {plural(writes, 'write')}"
            say(f"The API server's audit log shows {shown}.")
            if keep:
                _heading("Keep it running")
                await _keep(settings, box, repo)
                return
    say()
    say(f"Done in {time.monotonic() - began:.0f} s. For a cluster to keep: driftmend sandbox up")


async def _keep(settings: Settings, box: Sandbox, repo: ScratchRepo) -> None:
    say(f"The cluster:    export KUBECONFIG={shlex.quote(str(box.kubeconfig))}")
    say(f"The repository: {repo.folder}; commit there, and driftmend applies it")
    app, host = web.Application(), "127.0.0.1"
    async with open_daemon(settings, say_step) as daemon:
        mount(app, daemon.cluster, host=host, token=None)
        async with announced(app, host, 0) as stop:
            await daemon.serve(stop.wait())


@dataclass(frozen=True, slots=True)
class _Demo:
    box: Sandbox
    repo: ScratchRepo
    client: Client
    daemon: Daemon

    async def run(self) -> None:
        _heading("Commit a Memcached and a Module")
        revision = self._commit("Add the shop")
        await ensure_gitsync(
            self.daemon.cluster, SyncRequest("default", {"repo": str(self.repo.folder)})
        )
        await self.daemon.serve(self._steps(revision))

    async def _steps(self, revision: str) -> None:
        await self._until_ready(revision)

        _heading("Scale a Deployment by hand")
        scale = await self.client.patch(
            _DEPLOYMENTS, _CARTS, {"spec": {"replicas": 5}}, subresource="scale", manager="kubectl"
        )
        say(f"{_CARTS} now asks for {scale['spec']['replicas']} replicas")
        await self._until(
            "the drift to be corrected",
            lambda: self._is_corrected(scale["metadata"]["resourceVersion"]),
        )
        await self._until_ready(revision, show=False)

        _heading("Edit the size, and preview it before the commit")
        self.repo.edit("carts.yaml", "size: 1", "size: 3")
        change, target = Change(self.repo.folder), Target(self.box.kubeconfig)
        async with Code().engine() as engine:
            click.echo(as_text(await previewed(change, target, engine, None)), nl=False)

        _heading("Commit a new size")
        await self._until_ready(self._commit("Grow the cache"))

        _heading("Commit an image that does not exist")
        self.repo.edit("web.yaml", _GOOD_TAG, _BAD_TAG)
        self._commit("Ship a bad image")
        await self._until("the failure to be reported", lambda: len(self._degraded()) > 1)
        self._show_owners()
        for owner in self._degraded():
            if not _is_gitsync(owner):
                say(f"{owner.key} is Degraded: {owner.condition('Degraded')['message']}", "red")

        _heading("Revert it")
        self.repo.edit("web.yaml", _BAD_TAG, _GOOD_TAG)
        await self._until_ready(self._commit("Go back to the good image"))

    def _commit(self, message: str) -> str:
        revision = self.repo.commit(message)
        subject, *details = self.repo.last_change()
        say(f"commit {subject}", "cyan")
        for line in details:
            say(f"    {line}", "cyan")
        return revision

    def _owners(self) -> list[Owner]:
        return [Owner.of(live.manifest) for live in self.daemon.runtime.registry.owners()]

    def _degraded(self) -> list[Owner]:
        return [o for o in self._owners() if o.condition("Degraded").get("status") == "True"]

    def _is_corrected(self, edited: str) -> bool:
        live = self.daemon.cluster.cache.get(_CARTS)
        if live is None or int(live.resource_version) <= int(edited):
            return False
        return live.manifest["spec"]["replicas"] != 5 and live.health.ready

    async def _until_ready(self, revision: str, *, show: bool = True) -> None:
        runtime = self.daemon.runtime

        def ready() -> bool:
            applied = any(owner.status.get("revision") == revision for owner in self._owners())
            healthy = all(live.health.ready for live in runtime.registry.owners())
            return applied and runtime.controller.is_idle and healthy

        await self._until(f"commit {revision[:7]} to be Ready", ready)
        if show:
            self._show_owners()

    async def _until(self, what: str, holds: Callable[[], bool]) -> None:
        deadline = time.monotonic() + _STEP_TIMEOUT
        while not holds():
            self.box.check()
            if time.monotonic() > deadline:
                self._show_owners()
                raise DriftmendError(
                    f"the demo timed out after {_STEP_TIMEOUT} s waiting for {what}"
                )
            await asyncio.sleep(0.05)

    def _show_owners(self) -> None:
        rows = [("OWNER", "READY-PODS", "READY", "REASON")]
        for owner in sorted(self._owners(), key=lambda owner: not _is_gitsync(owner)):
            ready, status = owner.condition("Ready"), owner.status
            pods = str(status.get("readyReplicas", ""))
            rows.append((str(owner.key), pods, ready.get("status", ""), ready.get("reason", "")))
        say()
        for line in table(rows):
            say(line)


def _is_gitsync(owner: Owner) -> bool:
    return owner.key.group_kind == GITSYNC.group_kind


def _heading(text: str) -> None:
    say()
    say(f"== {text}", bold=True)
