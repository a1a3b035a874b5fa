"""Reads one context from the kubeconfig files, which are merged as kubectl merges them."""

from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import yaml

from driftmend.core.objects.identity import Json
from driftmend.kube.errors import ClusterError


class Entry(NamedTuple):
    """A cluster or a user."""

    fields: Json
    folder: Path = Path()
    """That of its file, where its relative paths start."""

    def path(self, field: str) -> Path | None:
        return self.folder / self.fields[field] if self.fields.get(field) else None


@dataclass(frozen=True, slots=True, repr=False)
class Context:
    cluster: Entry
    user: Entry
    namespace: str = "default"


def read_context(files: list[Path], name: str | None) -> Context:
    """The context of that name, or else the current one. The first file to set anything wins."""
    configs = {file: yaml.safe_load(file.read_bytes()) for file in files}
    try:
        clusters, users, contexts = (_named(configs, of) for of in ("cluster", "user", "context"))
    except (TypeError, AttributeError, KeyError, ValueError):
        raise ClusterError("it is not a kubeconfig") from None
    current = (config.get("current-context") for config in configs.values())
    name = name or next(filter(None, current), None)
    if name is None or name not in contexts:
        wanted = f'no context "{name}"' if name else "no current context"
        raise ClusterError(f"it has {wanted}; pass --context with one of: {', '.join(contexts)}")
    context = contexts[name].fields
    cluster = clusters.get(context.get("cluster", ""))
    if cluster is None or not cluster.fields.get("server"):
        raise ClusterError(f'its context "{name}" names no cluster that has a server')
    user = users.get(context.get("user", ""), Entry({}))
    return Context(cluster, user, str(context.get("namespace") or "default"))


def _named(configs: dict[Path, Json], section: str) -> dict[str, Entry]:
    entries: dict[str, Entry] = {}
    for file, config in configs.items():
        for item in config.get(f"{section}s") or ():
            entry = Entry(dict(item.get(section) or {}), file.absolute().parent)
            entries.setdefault(item["name"], entry)
    return entries
