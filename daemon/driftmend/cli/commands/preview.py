"""`driftmend preview`."""

import click

from driftmend.cli.change import change, previewed
from driftmend.cli.loop import run_tuned
from driftmend.cli.options import cluster, common, option
from driftmend.cli.options.code import kinds_and_policies, require_loaded
from driftmend.cli.output.preview.command import Report, report
from driftmend.cli.output.progress import progress
from driftmend.core.plan.preview import Preview
from driftmend.engine.code import Code
from driftmend.kube.cluster import open_cluster
from driftmend.kube.config import Target
from driftmend.preview.change import Change
from driftmend.preview.start import preview_live
from driftmend.programs.folders import cache_folder
from driftmend.source.git.repository import GitCache

_CHANGE_FLAGS = (
    "folder",
    "repo",
    "ref",
    "path",
    "default_namespace",
    "name",
    "translate",
    "remote_base",
)


@click.command()
@change
@option(
    "--all",
    "everything",
    is_flag=True,
    help="Read no files: show what the loaded stacks would change on every live resource.",
)
@report
@kinds_and_policies
@cluster
@common
def preview(
    change: Change,
    everything: bool,
    show: Report,
    code: Code,
    target: Target,
    namespace: str | None,
) -> None:
    """Show what a sync would change, down to the Deployments.

    It reads the directory PATH (default: the current one) with its uncommitted edits, or a
    ref, and writes nothing. It exits 1 if the sync would fail or a mandatory policy is violated.

    \b
    Example:
      driftmend preview clusters/prod
      driftmend preview --ref origin/bigger-cache --output markdown
      driftmend preview --all --stacks ./stacks
    """
    given = map(click.get_current_context().get_parameter_source, _CHANGE_FLAGS)
    if everything and click.core.ParameterSource.COMMANDLINE in given:
        raise click.UsageError("--all reads no files, so it takes neither PATH nor a flag for Git")
    with progress("Comparing with the cluster"):
        found = run_tuned(_previewed(None if everything else change, code, target, namespace))
    show(found)


async def _previewed(
    change: Change | None, code: Code, target: Target, namespace: str | None
) -> Preview:
    async with code.engine() as engine:
        if change:
            return await previewed(change, target, engine, namespace)
        require_loaded(engine)
        async with open_cluster(target) as live:
            return await preview_live(live, engine, GitCache(cache_folder() / "git"), namespace)
