"""`driftmend render`."""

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
from driftmend.cli.options.code import kinds_and_policies
from driftmend.cli.output.documents import as_list, as_yaml
from driftmend.cli.output.progress import progress
from driftmend.cli.output.terminal import fail, warn
from driftmend.core.objects.identity import Json
from driftmend.core.render.intent import Render
from driftmend.core.render.secrets import all_hidden
from driftmend.engine.code import Code
from driftmend.preview.offline import Rendered, render_all
from driftmend.programs.folders import cache_folder
from driftmend.source.git.repository import GitCache


@click.command()
@click.argument("path", type=click.Path(exists=True, path_type=Path))
@option(
    "-o", "--output", type=click.Choice(["yaml", "json"]), default="yaml", help="Default: yaml."
)
@DEFAULT_NAMESPACE
@option(
    "--follow",
    is_flag=True,
    help="Also render the paths of nested GitSyncs that read this repository.",
)
@TRANSLATE
@REMOTE_BASE
@OFFLINE
@kinds_and_policies
@common
def render(
    path: Path,
    output: str,
    default_namespace: str,
    follow: bool,
    translate: tuple[str, ...],
    remote_base: tuple[str, ...],
    offline: bool,
    code: Code,
) -> None:
    """Print the objects in PATH, and all that they render.

    It renders Charts and custom resources too, and needs no cluster. Secret values are hidden. If
    anything is wrong, it prints only the errors. If --translate refuses a resource, the others are
    still printed. --translate implies --follow.

    \b
    Example:
      driftmend render examples/shop
      driftmend render clusters/prod --translate flux --offline
    """
    spec = {"defaultNamespace": default_namespace} | reading(translate, remote_base)
    with progress("Rendering"):
        found = run_tuned(_render(path, spec, follow or bool(translate), offline, code))
    rendered, violations = found.render, found.violations
    for warning in found.warnings:
        warn(warning)
    for violation in violations:
        (fail if violation.mandatory else warn)(str(violation.problem))
    for problem in (*rendered.problems, *rendered.refusals):
        fail(str(problem))
    if rendered.problems or any(violation.mandatory for violation in violations):
        raise SystemExit(1)
    if not rendered.intents and not rendered.refusals:
        warn(f"{path} holds no objects")
    if rendered.partial:
        warn("some values are known only in a cluster; they are null, and more children may follow")
    every = [intent.manifest for intent in (*rendered.intents, *found.foreseen)]
    manifests = all_hidden(every)[: len(rendered.intents)]
    click.echo((as_list if output == "json" else as_yaml)(manifests), nl=False)
    if rendered.refusals:
        raise SystemExit(1)


async def _render(path: Path, spec: Json, follows: bool, offline: bool, code: Code) -> Rendered:
    async with code.engine() as engine:
        if engine.load_problems:
            return Rendered(Render(problems=engine.load_problems))
        git = GitCache(cache_folder() / "git", offline=offline, keeps_runs=follows)
        return await render_all(engine, path, spec, git, follows)
