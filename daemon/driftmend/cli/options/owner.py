"""The argument KIND/NAME, and its completion in a shell."""

import asyncio
from typing import Any

import click

from driftmend.cli.options import Decorator
from driftmend.cli.output.logs import configure
from driftmend.control.kinds import read_catalog
from driftmend.core.problems import DriftmendError
from driftmend.kube.client import connect
from driftmend.kube.config import Target

_COMPLETION_TIMEOUT = 3

Named = tuple[str, str]
"""A kind as it was typed, and a name."""


class KindAndName(click.ParamType[Named]):
    name = "kind/name"

    def convert(self, value: Any, param: Any, ctx: Any) -> Named:
        parts = str(value).split("/")
        if len(parts) != 2 or not all(parts):
            hint = "; the namespace goes in -n" if len(parts) == 3 else ""
            self.fail(f"{value!r} is not KIND/NAME, such as gitsync/default{hint}", param, ctx)
        return parts[0], parts[1]


def owner_argument(*, required: bool = True) -> Decorator:
    metavar = "KIND/NAME" if required else "[KIND/NAME]"
    return click.argument(
        "named", metavar=metavar, type=KindAndName(), required=required, shell_complete=_complete
    )


def _complete(ctx: click.Context, _: click.Parameter, begun: str) -> list[str]:
    try:
        return asyncio.run(asyncio.wait_for(_owners(ctx, begun), _COMPLETION_TIMEOUT))
    except (DriftmendError, TimeoutError):
        return []  # a shell has no place for an error, and the command itself will report it


async def _owners(ctx: click.Context, begun: str) -> list[str]:
    configure("text", 0)
    word, slash, _ = begun.partition("/")
    async with connect(Target(ctx.params.get("kubeconfig"), ctx.params.get("context"))) as client:
        catalog = await read_catalog(client)
        if slash:
            kinds = {word: catalog.resolve(word)}
        else:
            kinds = {k.endpoint.type.kind.lower(): k.endpoint for k in catalog.owners.values()}
        names = {
            f"{kind}/{item['metadata']['name']}"
            for kind, endpoint in kinds.items()
            if kind.startswith(word)
            for item in await client.items(endpoint, ctx.params.get("namespace") or "")
        }
    return sorted(name for name in names if name.startswith(begun))
