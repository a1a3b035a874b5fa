"""Flags that several commands share. Each group reaches its command as one argument."""

import dataclasses
import functools
import os
import re
from collections.abc import Callable
from datetime import timedelta
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from driftmend.core.duration import DurationError, parse_duration

if TYPE_CHECKING:
    from driftmend.install.bootstrap import SyncRequest

Command = Callable[..., Any]
Decorator = Callable[[Command], Command]


def option(*names: str, **settings: Any) -> Decorator:
    """A flag that can also be set as `DRIFTMEND_<FLAG>`."""
    flag = next(name for name in names if name.startswith("--"))
    variable = "DRIFTMEND_" + flag.removeprefix("--").replace("-", "_").upper()
    return click.option(*names, envvar=variable, **settings)


def together(*options: Decorator) -> Callable[[Callable[..., dict[str, Any]]], Decorator]:
    """Turns a function from some flags' values to a command's arguments into a decorator."""

    def define(gather: Callable[..., dict[str, Any]]) -> Decorator:
        names = gather.__code__.co_varnames[: gather.__code__.co_argcount]

        def decorate(command: Command) -> Command:
            @functools.wraps(command)
            def call(**given: Any) -> Any:
                gathered = gather(*(given.pop(name) for name in names))
                return command(**given, **gathered)

            decorated: Command = call
            for each in reversed(options):
                decorated = each(decorated)
            return decorated

        return decorate

    return define


@together()
def head_start() -> dict[str, Any]:
    """For a command that runs stacks. It stands above the other groups, whose imports are slow."""
    from driftmend.engine import launch

    click.get_current_context().with_resource(launch.head_start())
    return {}


class Duration(click.ParamType[timedelta]):
    name = "duration"

    def convert(self, value: Any, param: Any, ctx: Any) -> timedelta:
        try:
            duration = parse_duration(value)
        except DurationError as error:
            self.fail(str(error), param, ctx)
        if duration <= timedelta(0):
            self.fail("it must be longer than zero", param, ctx)
        return duration


class Address(click.ParamType[tuple[str, int]]):
    name = "host:port"

    def convert(self, value: Any, param: Any, ctx: Any) -> tuple[str, int]:
        host, _, port = str(value).rpartition(":")
        if not host or not port.isdecimal() or int(port) > 65535:
            self.fail(f"{value!r} is not HOST:PORT, such as 127.0.0.1:8080", param, ctx)
        return host.strip("[]"), int(port)


@together(
    option(
        "--log-format",
        type=click.Choice(["text", "json"]),
        default="text",
        help="The form of the log, which goes to stderr.",
    ),
    option("-v", "--verbose", count=True, help="Log more; -vv logs the most."),
)
def common(log_format: str, verbose: int) -> dict[str, Any]:
    from driftmend.cli.output.logs import configure

    # The daemon's log is its output. Any other command has results, and logs only trouble.
    is_daemon = click.get_current_context().command.name == "run"
    configure(log_format, verbose + is_daemon)
    return {}


@together(
    option(
        "--kubeconfig",
        type=click.Path(dir_okay=False, path_type=Path),
        help="The kubeconfig file. Default: as in kubectl, or the pod's service account.",
    ),
    option("--context", metavar="NAME", help="The kubeconfig's context to use."),
    option("-n", "--namespace", metavar="NAME", help="Select only owners in this namespace."),
)
def cluster(kubeconfig: Path | None, context: str | None, namespace: str | None) -> dict[str, Any]:
    from driftmend.kube.config import Target

    return {"target": Target(kubeconfig, context), "namespace": namespace}


@together(
    option("--repo", metavar="URL", help="Create a GitSync for this repository or local path."),
    option("--ref", help="Its branch, tag or commit. Default: the remote's HEAD."),
    option("--path", help="Its folder in the repository. Default: the top."),
    option("--default-namespace", metavar="NAME", help="For objects that name no namespace."),
    option("--git-secret", metavar="NAME", help="A Secret in driftmend-system with Git's login."),
    option("--name", metavar="NAME", help="The GitSync's name. Default: default."),
    option("--reconfigure", is_flag=True, help="Allow these flags to change an existing GitSync."),
)
def gitsync(
    repo: str | None,
    ref: str | None,
    path: str | None,
    default_namespace: str | None,
    git_secret: str | None,
    name: str | None,
    reconfigure: bool,
) -> dict[str, Any]:
    from driftmend.install.bootstrap import SyncRequest

    given = {"repo": locate(repo), "ref": ref, "path": path, "defaultNamespace": default_namespace}
    spec: dict[str, object] = {field: value for field, value in given.items() if value is not None}
    if git_secret:
        spec["secretRef"] = {"name": git_secret}
    wanted = spec or name
    return {"request": SyncRequest(name or "default", spec, reconfigure) if wanted else None}


_FOLDER = click.Path(exists=True, file_okay=False, path_type=Path)
_STACKS = option(
    "--stacks", type=_FOLDER, multiple=True, help="A folder with more kinds. May be repeated."
)


@together(_STACKS)
def kinds(stacks: tuple[Path, ...]) -> dict[str, Any]:
    from driftmend.engine.code import Code

    return {"code": Code(stacks)}


@together(
    _STACKS,
    option(
        "--policies", type=_FOLDER, multiple=True, help="A Pulumi policy pack. May be repeated."
    ),
    option(
        "--policy-config",
        type=click.Path(exists=True, dir_okay=False, path_type=Path),
        help="The policies' levels and settings, in Pulumi's JSON format.",
    ),
)
def kinds_and_policies(
    stacks: tuple[Path, ...], policies: tuple[Path, ...], policy_config: Path | None
) -> dict[str, Any]:
    from driftmend.engine.code import Code

    return {"code": Code(stacks, policies, policy_config)}


def locate(repo: str | None) -> str | None:
    """A local path is stored whole, since a daemon may have another current folder."""
    is_remote = not repo or repo.startswith("-") or ":" in repo.partition("/")[0]
    return repo if is_remote else os.path.abspath(os.path.expanduser(repo or ""))


def _name(ctx: click.Context, param: click.Parameter, value: str | None) -> str | None:
    if value and not re.fullmatch("[a-z0-9]([-a-z0-9]{0,61}[a-z0-9])?", value):
        raise click.BadParameter("it must be up to 63 lower-case letters, digits and inner hyphens")
    return value


confinement = option(
    "--watch-namespace",
    metavar="NAME",
    callback=_name,
    help="Read and write only this namespace, so that Roles are enough.",
)
sharding = option(
    "--shard",
    metavar="NAME",
    default="",
    callback=_name,
    help="Serve the owners labelled driftmend.dev/shard=NAME. Default: those without the label.",
)


def placed(
    request: "SyncRequest | None", namespace: str | None, confined_to: str | None, shard: str
) -> "SyncRequest | None":
    """Under `--watch-namespace`, the GitSync and its objects go into that namespace."""
    request = dataclasses.replace(request, shard=shard) if request else None
    if confined_to is None:
        check_selection(namespace, request is not None)
        return request
    if namespace not in (None, confined_to):
        raise click.UsageError(
            f"-n {namespace} selects nothing under --watch-namespace {confined_to}"
        )
    return dataclasses.replace(request, namespace=confined_to) if request else None


def check_selection(namespace: str | None, concerns_gitsync: bool) -> None:
    from driftmend.core.objects.identity import SYSTEM_NAMESPACE

    if concerns_gitsync and namespace not in (None, SYSTEM_NAMESPACE):
        raise click.UsageError(
            f"-n only selects, and this GitSync lives in {SYSTEM_NAMESPACE}; "
            "to place objects that name no namespace, use --default-namespace"
        )
