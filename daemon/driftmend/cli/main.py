"""The `driftmend` command. Each subcommand imports what it needs only when it runs."""

import gc
from typing import Any

import click

from driftmend.cli.commands.control import approve, resume, rollback, suspend, trigger
from driftmend.cli.commands.dashboard import dashboard
from driftmend.cli.commands.demo import demo
from driftmend.cli.commands.export import export, pulumi
from driftmend.cli.commands.install import crds, install
from driftmend.cli.commands.new import new
from driftmend.cli.commands.preview import preview
from driftmend.cli.commands.render import render
from driftmend.cli.commands.run import run
from driftmend.cli.commands.sandbox import sandbox
from driftmend.cli.commands.status import status
from driftmend.cli.commands.sync import sync
from driftmend.cli.commands.uninstall import uninstall
from driftmend.cli.commands.why import why
from driftmend.cli.output.terminal import fail
from driftmend.core.problems import DriftmendError


class _Commands(click.Group):
    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except DriftmendError as error:
            fail(str(error))
            ctx.exit(1)


@click.group(
    cls=_Commands,
    commands=[
        approve,
        crds,
        dashboard,
        demo,
        export,
        install,
        new,
        preview,
        pulumi,
        render,
        resume,
        rollback,
        run,
        sandbox,
        status,
        suspend,
        sync,
        trigger,
        uninstall,
        why,
    ],
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)
@click.version_option(package_name="driftmend", message="driftmend %(version)s")
def driftmend() -> None:
    """Keep a Kubernetes cluster as Git says, down to the Deployments.

    \b
    Example:
      driftmend demo
      driftmend install
      driftmend run --repo https://git.example/acme/deploy.git --path clusters/prod

    Each flag can also be set as DRIFTMEND_<FLAG>, such as DRIFTMEND_LOG_FORMAT.
    """


def main() -> None:
    # Modules and parsed JSON make little garbage, yet by default 700 objects start a collection.
    gc.set_threshold(50_000, 20, 100)
    driftmend(prog_name="driftmend")
