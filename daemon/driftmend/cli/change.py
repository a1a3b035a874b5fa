"""The flags that name a change, and its preview. `preview`, `export` and `pulumi` share them."""

from pathlib import Path
from typing import Any

import click

from driftmend.cli.options import REMOTE_BASE, TRANSLATE, locate, option, reading, together
from driftmend.cli.options.code import require_loaded
from driftmend.core.plan.preview import Preview
from driftmend.engine.engine import Engine
from driftmend.kube.cluster import open_cluster
from driftmend.kube.config import Target
from driftmend.preview.change import Change
from driftmend.preview.matching import SelectionError
from driftmend.preview.start import preview_change
from driftmend.programs.folders import cache_folder
from driftmend.source.git.repository import GitCache


@together(
    click.argument("folder", metavar="[PATH]", required=False, type=click.Path(path_type=Path)),
    option("--repo", metavar="URL", help="Read this repository instead of a local directory."),
    option("--ref", help="A branch, tag or commit of --repo, or else of the checkout at PATH."),
    option("--path", help="A directory in the repository. Default: that of the GitSync."),
    option("--default-namespace", metavar="NAME", help="The namespace for objects that have none."),
    option("--name", metavar="NAME", help="The GitSync to compare with, if several match."),
    TRANSLATE,
    REMOTE_BASE,
)
def change(
    folder: Path | None,
    repo: str | None,
    ref: str | None,
    path: str | None,
    default_namespace: str | None,
    name: str | None,
    translate: tuple[str, ...],
    remote_base: tuple[str, ...],
) -> dict[str, Any]:
    if folder and repo:
        raise click.UsageError("give PATH or --repo, not both; --path names a directory of --repo")
    if folder and not ref and not folder.exists():
        raise click.UsageError(f"{click.format_filename(folder)!r} does not exist")
    place, fields = (folder, locate(repo), ref, path), reading(translate, remote_base)
    return {"change": Change(*place, default_namespace, name, fields)}


async def previewed(
    change: Change,
    target: Target,
    engine: Engine,
    namespace: str | None,
    *,
    renders_all: bool = False,
) -> Preview:
    """What a sync of the change would do. `namespace` is that of the GitSync."""
    require_loaded(engine)
    git = GitCache(cache_folder() / "git")
    async with open_cluster(target) as cluster:
        try:
            return await preview_change(
                change, cluster, engine, git, namespace, renders_all=renders_all
            )
        except SelectionError as error:
            raise click.UsageError(str(error)) from None
