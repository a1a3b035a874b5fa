"""Completes KIND/NAME in a shell."""

import click

_PATIENCE = 3


def complete_owner(ctx: click.Context, _: click.Parameter, begun: str) -> list[str]:
    import asyncio

    from driftmend.core.problems import DriftmendError

    try:
        return asyncio.run(asyncio.wait_for(_owners(ctx, begun), _PATIENCE))
    except (DriftmendError, TimeoutError):
        return []  # a shell has no place for an error, and the command itself will report it


async def _owners(ctx: click.Context, begun: str) -> list[str]:
    from driftmend.cli.output.logs import configure
    from driftmend.control.kinds import read_catalog
    from driftmend.kube.client import connect
    from driftmend.kube.config import Target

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
