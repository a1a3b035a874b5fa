"""Flags that several commands share. Each group reaches its command as one argument.

Every command imports this module. A group that needs slow imports has a module of its own.
"""

import functools
import ipaddress
import os
from collections.abc import Callable
from datetime import timedelta
from pathlib import Path
from typing import Any

import click

from driftmend.cli.output.logs import configure
from driftmend.core.duration import DurationError, parse_duration
from driftmend.kube.config import Target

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
    """An empty host stands for every address, as in Go's programs."""

    name = "host:port"

    def convert(self, value: Any, param: Any, ctx: Any) -> tuple[str, int]:
        written, colon, port = str(value).rpartition(":")
        host = written.removeprefix("[").removesuffix("]")
        is_host = _is_ipv6(host) if ":" in host else bool(host) or not written
        if not colon or not is_host or not port.isdecimal() or int(port) > 65535:
            examples = "127.0.0.1:8080, [::1]:8080, or :8080 for every address"
            self.fail(f"{value!r} is not HOST:PORT, such as {examples}", param, ctx)
        return host, int(port)


def _is_ipv6(host: str) -> bool:
    try:
        ipaddress.IPv6Address(host)
    except ValueError:
        return False
    return True


@together(
    option(
        "--log-format",
        type=click.Choice(["text", "json"]),
        default="text",
        help="The format of the log, which goes to stderr.",
    ),
    option(
        "-v",
        "--verbose",
        count=True,
        help="Log more, with the tracebacks of stacks; -vv logs the most.",
    ),
)
def common(log_format: str, verbose: int) -> dict[str, Any]:
    # The daemon's log is its output. Any other command has results, and logs only trouble.
    is_daemon = click.get_current_context().command.name == "run"
    configure(log_format, verbose + is_daemon, tracebacks=verbose > 0)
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
    return {"target": Target(kubeconfig, context), "namespace": namespace}


def locate(repo: str | None) -> str | None:
    """A local path is stored whole, since a daemon may have another current directory."""
    is_remote = not repo or repo.startswith("-") or ":" in repo.partition("/")[0]
    return repo if is_remote else os.path.abspath(os.path.expanduser(repo or ""))


TRANSLATE = option(
    "--translate",
    type=click.Choice(["flux", "argocd"]),
    multiple=True,
    help="Turn this tool's resources into GitSyncs and Charts. May be repeated.",
)
REMOTE_BASE = option(
    "--remote-base",
    metavar="PREFIX",
    multiple=True,
    help="Allow remote bases whose URL has this prefix. May be repeated.",
)
DEFAULT_NAMESPACE = option(
    "--default-namespace",
    metavar="NAME",
    default="default",
    help="The namespace for objects that have none. Default: default.",
)
OFFLINE = option(
    "--offline",
    is_flag=True,
    help="Use no network. A chart or base that is not cached is left out.",
)


def reading(translate: tuple[str, ...], remote_base: tuple[str, ...]) -> dict[str, object]:
    """These two flags, as the fields of a GitSync."""
    given = {"translate": translate, "remoteBases": remote_base}
    return {name: list(dict.fromkeys(values)) for name, values in given.items() if values}
