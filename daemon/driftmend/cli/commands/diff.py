"""`driftmend diff`."""

from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager
from pathlib import Path

import click

from driftmend.cli.loop import run_tuned
from driftmend.cli.options import (
    DEFAULT_NAMESPACE,
    OFFLINE,
    REMOTE_BASE,
    TRANSLATE,
    common,
    option,
    reading,
)
from driftmend.cli.options.code import kinds_and_policies, require_loaded
from driftmend.cli.output.preview.command import Report, report
from driftmend.cli.output.progress import progress
from driftmend.concurrency import enter_together
from driftmend.core.objects.identity import Json
from driftmend.core.plan.preview import Preview
from driftmend.engine.code import Code
from driftmend.preview.diff.compare import compared, read_ahead
from driftmend.preview.diff.pair import Pair, pair_of
from driftmend.programs.folders import cache_folder
from driftmend.source.git.repository import GitCache


@click.command()
@click.argument("path", default=".", type=click.Path(path_type=Path))
@option("--base", metavar="REF", required=True, help="The branch, tag or commit to compare with.")
@option("--head", metavar="REF", help="The ref with the change. Default: the working directory.")
@DEFAULT_NAMESPACE
@TRANSLATE
@REMOTE_BASE
@OFFLINE
@report
@kinds_and_policies
@common
def diff(
    path: Path,
    base: str,
    head: str | None,
    default_namespace: str,
    translate: tuple[str, ...],
    remote_base: tuple[str, ...],
    offline: bool,
    show: Report,
    code: Code,
) -> None:
    """Compare two Git revisions, fully rendered, without a cluster.

    PATH (default: the current directory) is the path of your root GitSync, in a Git checkout. It
    exits 1 if the sync would fail or a mandatory policy is violated.

    \b
    Example:
      driftmend diff clusters/prod --base origin/main
      driftmend diff clusters/prod --base v1 --head v2 --translate flux --output markdown
    """
    if "" in (base, head):  # as from a variable that is not set
        raise click.UsageError("--base and --head must not be empty")
    spec = {"defaultNamespace": default_namespace} | reading(translate, remote_base)
    git = GitCache(cache_folder() / "git", offline=offline, keeps_runs=True)
    with progress("Comparing"):
        found = run_tuned(_compared(path, base, head, spec, git, code))
    show(found)


async def _compared(
    path: Path, base: str, head: str | None, spec: Json, git: GitCache, code: Code
) -> Preview:
    engine = code.engine()

    @asynccontextmanager
    async def files() -> AsyncIterator[Pair]:
        pair = await pair_of(path, base, head, git)
        await read_ahead(pair, spec, engine, git)
        yield pair

    async with AsyncExitStack() as stack:
        pair, _ = await enter_together(stack, files(), engine)
        require_loaded(engine)
        return await compared(pair, spec, engine, git)
