"""`driftmend install` and `driftmend crds`."""

import asyncio
import re

import click

from driftmend.cli.commands.uninstall import say_update
from driftmend.cli.options import cluster, common, option
from driftmend.cli.options.code import kinds, require_loaded
from driftmend.cli.options.gitsync import check_selection, gitsync
from driftmend.cli.output.documents import as_yaml
from driftmend.cli.output.progress import progress
from driftmend.cli.output.steps import say_done
from driftmend.cli.output.terminal import warn
from driftmend.core.objects.identity import CHART, GITSYNC, Key
from driftmend.core.render.kind import Kind
from driftmend.engine.code import Code
from driftmend.install import base, versions
from driftmend.install.bootstrap import SyncRequest, ensure_gitsync
from driftmend.install.daemon import DaemonOptions, daemon_manifests, install_daemon, missing_secret
from driftmend.install.rbac import escalation_warnings
from driftmend.install.server_version import version_warning
from driftmend.kube.cluster import open_cluster
from driftmend.kube.config import Target


@click.command()
@option("--image", metavar="REF", help="Also run the daemon in the cluster, from this image.")
@option(
    "--rbac",
    type=click.Choice(["kinds", "cluster-admin"]),
    help="The daemon's permissions: the loaded kinds and their children, or everything. "
    "Default: unchanged, or kinds on a first install.",
)
@option("--print", "only_print", is_flag=True, help="Print the objects instead. Needs no cluster.")
@gitsync
@kinds
@cluster
@common
def install(
    image: str | None,
    rbac: str | None,
    only_print: bool,
    request: SyncRequest | None,
    code: Code,
    target: Target,
    namespace: str | None,
) -> None:
    """Apply the CRDs and the driftmend-system namespace.

    It is safe to repeat, and refuses a change of schema that would harm stored resources.
    With --image it also installs the daemon, and with --repo it creates a GitSync.

    \b
    Example:
      driftmend install --repo https://git.example/acme/deploy.git --path clusters/prod
      driftmend install --image registry.example/driftmend:1 --repo URL --git-secret git-login
    """
    check_selection(namespace, concerns_gitsync=True)
    options = _daemon_options(image, rbac, request)
    if only_print:
        _print(request, code, options)
    else:
        with progress("Installing"):
            asyncio.run(install_into(target, request, code, options))


@click.command()
@kinds
@common
def crds(code: Code) -> None:
    """Print the CRDs of GitSync, Chart and the loaded kinds.

    \b
    Example:
      driftmend crds | kubectl apply --server-side -f -
    """
    click.echo(as_yaml(base.crds(asyncio.run(_kinds(code)))), nl=False)


def _daemon_options(
    image: str | None, rbac: str | None, request: SyncRequest | None
) -> DaemonOptions | None:
    if image is None:
        if rbac:
            raise click.UsageError(
                "--rbac needs --image, as it sets the permissions of the daemon in the cluster"
            )
        return None
    if not re.fullmatch(r"[A-Za-z0-9\[][-\w.:/@+\]]*", image, re.ASCII) or "//" in image:
        raise click.UsageError(
            f"--image {image!r} is not the name of an image, such as registry.example/driftmend:1"
        )
    if request and str(request.spec.get("repo")).startswith(("/", "file:")):
        raise click.UsageError(
            "--repo is a local path, which a pod cannot read; with --image, give a remote's URL"
        )
    return DaemonOptions(image, rbac == "cluster-admin" if rbac else None)


def _print(request: SyncRequest | None, code: Code, options: DaemonOptions | None) -> None:
    if request and "repo" not in request.spec:
        raise click.UsageError("--print needs --repo to print a GitSync")
    definitions = base.crds(asyncio.run(_kinds(code)))
    daemon = daemon_manifests(definitions, options) if options else []
    syncs = [request.manifest] if request else []
    click.echo(as_yaml([base.system_namespace(), *definitions, *daemon, *syncs]), nl=False)


async def install_into(
    target: Target, request: SyncRequest | None, code: Code, options: DaemonOptions | None = None
) -> None:
    async with open_cluster(target) as connected:
        if outdated := await version_warning(connected.client):
            warn(outdated)
        loaded = await _kinds(code)
        manifests, warnings = await base.checked_manifests(connected, loaded)
        for warning in warnings:
            warn(warning)
        for manifest in manifests:
            await versions.before_change(connected, manifest)
            say_done(await base.put(connected, manifest), Key.of(manifest))
        await base.until_served(connected, [GITSYNC, CHART, *(kind.type for kind in loaded)])
        for manifest in manifests:
            if moved := await versions.move_stored(connected, manifest):
                say_update(moved)
        if request:
            say_done(await ensure_gitsync(connected, request), request.key)
        if options:
            async for update in install_daemon(connected, options):
                say_update(update)
        if request and (notice := await missing_secret(connected, request)):
            warn(notice)


async def _kinds(code: Code) -> list[Kind]:
    async with code.engine() as engine:
        require_loaded(engine)
        for warning in escalation_warnings(engine.kinds.values()):
            warn(warning)
        return list(engine.kinds.values())
