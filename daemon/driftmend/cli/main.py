"""The `driftmend` command. A subcommand's module is imported only when that subcommand is named.

So this module imports little: `driftmend --help` and the completion of a name need nothing else.
"""

import gc
import sys
from importlib import import_module
from typing import Any

import click

from driftmend.core.problems import DriftmendError
from driftmend.engine.launch import head_start

# The first line of each command's own help. A test keeps the two equal.
_SUMMARIES = {
    "approve": "Approve the held deletions of a GitSync or a Chart.",
    "crds": "Print the CRDs of GitSync, Chart and the loaded kinds.",
    "dashboard": "Serve the read-only dashboard, with your own kubeconfig.",
    "demo": "See driftmend at work on a throwaway local cluster.",
    "diff": "Compare two Git revisions, fully rendered, without a cluster.",
    "export": "Write a project in which plain `pulumi preview` shows a change.",
    "install": "Apply the CRDs and the driftmend-system namespace.",
    "new": "Scaffold a kind of your own: a stack, its test and a sample.",
    "preview": "Show what a sync would change, down to the Deployments.",
    "pulumi": "Run the real Pulumi CLI.",
    "render": "Print the objects in PATH, and all that they render.",
    "resume": "End a suspension or a rollback. It does not end observe mode.",
    "rollback": "Roll a GitSync back to its last healthy commit, until `resume`.",
    "run": "Run the daemon.",
    "sandbox": "Start or stop a local Kubernetes control plane.",
    "status": "List all owners, or show one with its children.",
    "suspend": "Stop changing a child, or all below an owner, until `resume`.",
    "sync": "Fetch Git, reconcile every owner, and exit.",
    "trigger": "Have the daemon reconcile one owner now, and print the result.",
    "uninstall": "Remove the daemon and keep every workload.",
    "why": "Say why an owner is not Ready, and what to do next.",
}
# Any other command is in the module of its own name.
_MODULES = {"crds": "install", "pulumi": "export"} | dict.fromkeys(
    ("approve", "resume", "rollback", "suspend", "trigger"), "control"
)
_WITH_HEAD_START = ("diff", "preview", "render", "run", "sync")


def _import_log() -> None:
    """structlog would import rich and Pygments, for renderers that no command uses."""
    if "rich" in sys.modules:
        return
    sys.modules["rich"] = None  # type: ignore[assignment]
    try:
        import_module("structlog")
    finally:
        del sys.modules["rich"]


def load_command(name: str) -> click.Command:
    _import_log()
    module = import_module(f"driftmend.cli.commands.{_MODULES.get(name, name)}")
    command: click.Command = getattr(module, name)
    return command


class _LazyGroup(click.Group):
    """Its `commands` hold only a name and a summary. The one that is named is swapped in here."""

    def resolve_command(
        self, ctx: click.Context, args: list[str]
    ) -> tuple[str | None, click.Command | None, list[str]]:
        name, _, rest = super().resolve_command(ctx, args)
        will_run = not ctx.resilient_parsing and set(rest).isdisjoint(ctx.help_option_names)
        if will_run and name in _WITH_HEAD_START:
            ctx.with_resource(head_start())  # before the command's own imports, which are slow
        command = load_command(name) if name else None
        gc.freeze()  # what the imports have made stays for good
        gc.enable()
        return name, command, rest

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except DriftmendError as error:
            from driftmend.cli.output.terminal import fail  # brings in the log, which is slow

            fail(str(error))
            ctx.exit(1)


@click.group(
    cls=_LazyGroup,
    commands=[click.Command(name, help=summary) for name, summary in _SUMMARIES.items()],
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)
@click.version_option(package_name="driftmend", message="driftmend %(version)s")
def driftmend() -> None:
    """Keep a Kubernetes cluster in sync with Git, down to the Deployments.

    \b
    Example:
      driftmend demo
      driftmend install
      driftmend run --repo https://git.example/acme/deploy.git --path clusters/prod

    An owner is a GitSync, a Chart or a custom resource, and its children are the objects that it
    applies. A stack is the Pulumi program that renders the children of a custom resource.

    Each flag can also be set as DRIFTMEND_<FLAG>, such as DRIFTMEND_LOG_FORMAT.
    """


def main() -> None:
    # Parsed JSON makes little garbage, yet by default 700 objects start a collection.
    gc.set_threshold(10_000, 5, 100)
    gc.disable()  # until the command is imported
    try:
        driftmend(prog_name="driftmend")
    finally:
        gc.freeze()  # or Python would search it all for garbage on leaving
