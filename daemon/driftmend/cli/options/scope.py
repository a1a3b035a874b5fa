"""The flags that say which owners `run` and `sync` serve, and with what code."""

import re
from dataclasses import replace
from typing import Any

import click

from driftmend.cli.options import cluster, option, together
from driftmend.cli.options.code import kinds_and_policies
from driftmend.cli.options.gitsync import check_selection
from driftmend.core.cron import parse_schedule
from driftmend.engine.code import Code
from driftmend.install.bootstrap import SyncRequest
from driftmend.kube.config import Target
from driftmend.programs.folders import cache_folder
from driftmend.runtime.settings import Settings

DEFAULT_SCHEDULE = "@every 1m"


def _name(ctx: click.Context, param: click.Parameter, value: str | None) -> str | None:
    if value and not re.fullmatch("[a-z0-9]([-a-z0-9]{0,61}[a-z0-9])?", value):
        raise click.BadParameter("it must be up to 63 lower-case letters, digits and inner hyphens")
    return value


@together(
    option(
        "--shard",
        metavar="NAME",
        default="",
        callback=_name,
        help="Reconcile the owners labelled driftmend.dev/shard=NAME. "
        "Default: those without the label.",
    ),
    option(
        "--watch-namespace",
        metavar="NAME",
        callback=_name,
        help="Read and write only this namespace, so that Roles are enough.",
    ),
    kinds_and_policies,
    cluster,
)
def scope(
    request: SyncRequest | None,
    shard: str,
    watch_namespace: str | None,
    code: Code,
    target: Target,
    namespace: str | None,
) -> dict[str, Any]:
    """Stands below `gitsync`, whose request it puts into the shard and the watched namespace."""
    if watch_namespace is None:
        check_selection(namespace, request is not None)
    elif namespace not in (None, watch_namespace):
        raise click.UsageError(
            f"-n {namespace} selects nothing under --watch-namespace {watch_namespace}"
        )
    if request:
        home = request.namespace if watch_namespace is None else watch_namespace
        request = replace(request, shard=shard, namespace=home)
    schedule, git_cache = parse_schedule(DEFAULT_SCHEDULE), cache_folder() / "git"
    settings = Settings(
        target, schedule, git_cache, namespace, code=code, confined_to=watch_namespace, shard=shard
    )
    return {"request": request, "settings": settings}
