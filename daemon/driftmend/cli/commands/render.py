"""`driftmend render`."""

from pathlib import Path

import click

from driftmend.cli.loop import run_tuned
from driftmend.cli.options import common, option
from driftmend.cli.options.code import kinds_and_policies
from driftmend.cli.output.documents import as_list, as_yaml
from driftmend.cli.output.progress import progress
from driftmend.cli.output.terminal import fail, warn
from driftmend.core.render.intent import Render
from driftmend.core.render.policy import Violation
from driftmend.core.render.secrets import all_hidden
from driftmend.engine.code import Code
from driftmend.preview.offline import render_all
from driftmend.programs.folders import cache_folder
from driftmend.source.folder import read_path
from driftmend.source.git.repository import GitCache


@click.command()
@click.argument("path", type=click.Path(exists=True, path_type=Path))
@option(
    "-o", "--output", type=click.Choice(["yaml", "json"]), default="yaml", help="Default: yaml."
)
@option(
    "--default-namespace",
    metavar="NAME",
    default="default",
    help="For objects that name no namespace. Default: default.",
)
@option("--offline", is_flag=True, help="Use no network. A chart that is not cached is left out.")
@kinds_and_policies
@common
def render(path: Path, output: str, default_namespace: str, offline: bool, code: Code) -> None:
    """Print the objects in a file or folder, then those of its Charts and resources.

    It needs no cluster. Secret values are hidden. If anything is wrong, it prints only the errors.

    \b
    Example:
      driftmend render examples/shop
    """
    with progress("Rendering"):
        rendered, violations = run_tuned(_render(path, default_namespace, offline, code))
    for violation in violations:
        (fail if violation.mandatory else warn)(str(violation.problem))
    for problem in rendered.problems:
        fail(str(problem))
    if rendered.problems or any(violation.mandatory for violation in violations):
        raise SystemExit(1)
    if not rendered.intents:
        warn(f"{path} holds no objects")
    if rendered.partial:
        warn("some values are known only in a cluster; they are null, and more children may follow")
    manifests = all_hidden([intent.manifest for intent in rendered.intents])
    click.echo((as_list if output == "json" else as_yaml)(manifests), nl=False)


async def _render(
    path: Path, namespace: str, offline: bool, code: Code
) -> tuple[Render, list[Violation]]:
    async with code.engine() as engine:
        git = GitCache(cache_folder() / "git", offline=offline)
        contents = await read_path(path, charts=git.charts)
        for warning in contents.warnings:
            warn(warning)
        if engine.load_problems:
            return Render(problems=engine.load_problems), []
        return await render_all(engine, contents, namespace, git, warn)
