"""The flags that describe a GitSync to create."""

from typing import Any

import click

from driftmend.cli.options import REMOTE_BASE, TRANSLATE, locate, option, reading, together
from driftmend.core.objects.identity import SYSTEM_NAMESPACE
from driftmend.install.bootstrap import SyncRequest


@together(
    option("--repo", metavar="URL", help="Create a GitSync for this repository or local path."),
    option("--ref", help="The GitSync's branch, tag or commit. Default: the remote's HEAD."),
    option("--path", help="The GitSync's directory in the repository. Default: the root."),
    option("--default-namespace", metavar="NAME", help="The namespace for objects that have none."),
    option(
        "--git-secret",
        metavar="NAME",
        help="A Secret in driftmend-system with the Git credentials.",
    ),
    TRANSLATE,
    REMOTE_BASE,
    option("--name", metavar="NAME", help="The GitSync's name. Default: default."),
    option("--reconfigure", is_flag=True, help="Allow these flags to change an existing GitSync."),
)
def gitsync(
    repo: str | None,
    ref: str | None,
    path: str | None,
    default_namespace: str | None,
    git_secret: str | None,
    translate: tuple[str, ...],
    remote_base: tuple[str, ...],
    name: str | None,
    reconfigure: bool,
) -> dict[str, Any]:
    given = {"repo": locate(repo), "ref": ref, "path": path, "defaultNamespace": default_namespace}
    spec: dict[str, object] = {field: value for field, value in given.items() if value is not None}
    if git_secret:
        spec["secretRef"] = {"name": git_secret}
    spec |= reading(translate, remote_base)
    wanted = spec or name
    return {"request": SyncRequest(name or "default", spec, reconfigure) if wanted else None}


def check_selection(namespace: str | None, concerns_gitsync: bool) -> None:
    if concerns_gitsync and namespace not in (None, SYSTEM_NAMESPACE):
        raise click.UsageError(
            f"-n only selects owners, and this GitSync is in {SYSTEM_NAMESPACE}; "
            "for objects without a namespace, use --default-namespace"
        )
