"""Reads one context from the kubeconfig files, which are merged as kubectl merges them.

A message names a file, an entry and a field, and never quotes a value: any may be a credential.
"""

import base64
import re
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

from driftmend.core.objects.identity import Json
from driftmend.kube.errors import ClusterError
from driftmend.source.errors import Refusal
from driftmend.source.yaml.stream import parse

T = TypeVar("T")

_PATH = re.compile(r"\.{0,2}/.{1,150}|.{1,80}\.(crt|key|pem)")
_NAMES = {str: "a string", bool: "true or false", list: "a list", dict: "a mapping"}


class KubeconfigError(ClusterError):
    def __init__(self, file: Path | str, cause: str) -> None:
        super().__init__(f"cannot use {file}: {cause}")


@dataclass(frozen=True, slots=True, repr=False)
class Entry:
    """A mapping in a kubeconfig. As in Go, a field that is missing or null is empty."""

    fields: Json
    file: Path
    title: str = ""
    """Such as `user "ada"`."""
    prefix: str = ""
    """Such as `exec.`."""

    def error(self, cause: str) -> KubeconfigError:
        return KubeconfigError(self.file, f"{self.title}: {cause}" if self.title else cause)

    def has(self, name: str) -> bool:
        return self.fields.get(name) is not None

    def text(self, name: str) -> str:
        return self._typed(self.fields.get(name), str, name)

    def required(self, name: str) -> str:
        if not (text := self.text(name)):
            raise self.error(f"{self.prefix}{name} is missing")
        return text

    def flag(self, name: str) -> bool:
        return self._typed(self.fields.get(name), bool, name)

    def texts(self, name: str) -> list[str]:
        return [self._typed(item, str, place) for place, item in self._items(name)]

    def part(self, name: str) -> "Entry":
        return self._part(self.fields.get(name), name)

    def parts(self, name: str) -> list["Entry"]:
        return [self._part(item, place) for place, item in self._items(name)]

    def content(self, name: str) -> bytes:
        """Of the file that the field names. A relative path starts at the kubeconfig."""
        path = self.file.parent / self.text(name)
        try:
            return path.read_bytes()
        except (OSError, ValueError) as error:
            # A key or a token that was pasted in place of its path must not be shown.
            shown = f" {path}" if _PATH.fullmatch(self.text(name)) else ""
            cause = getattr(error, "strerror", None) or "it is not a path"
            raise self.error(f"cannot read {self.prefix}{name}{shown}: {cause}") from None

    def pem(self, name: str) -> bytes:
        """From `NAME-data`, or from the file `NAME`."""
        if not (data := self.text(f"{name}-data")):
            return self.content(name) if self.text(name) else b""
        if self.text(name):
            raise self.error(f"{name} and {name}-data are both set; remove one")
        if data in ("DATA+OMITTED", "REDACTED"):
            raise self.error(f"{name}-data was left out; use `kubectl config view --raw`")
        try:
            return base64.b64decode("".join(data.splitlines()), validate=True)
        except ValueError:
            raise self.error(f"{self.prefix}{name}-data is not base64") from None

    def _items(self, name: str) -> list[tuple[str, Any]]:
        items = self._typed(self.fields.get(name), list, name)
        return [(f"{name}[{index}]", item) for index, item in enumerate(items)]

    def _part(self, value: Any, place: str) -> "Entry":
        fields = self._typed(value, dict, place)
        return Entry(fields, self.file, self.title, f"{self.prefix}{place}.")

    def _typed(self, value: Any, wanted: type[T], place: str) -> T:
        if value is None:
            return wanted()
        if not isinstance(value, wanted):
            hint = "; quote it" if wanted is str and not isinstance(value, dict | list) else ""
            raise self.error(f"{self.prefix}{place} must be {_NAMES[wanted]}{hint}")
        return value


class Context(NamedTuple):
    name: str
    cluster: Entry
    user: Entry
    namespace: str


def read_file(file: Path) -> Entry:
    try:
        data = file.read_bytes() if file.is_file() else _read_once(file)
        fields = first_document(data)
    except OSError as error:
        raise KubeconfigError(file, str(error.strerror)) from None
    except Refusal as refusal:
        raise KubeconfigError(f"{file}:{refusal.line}", str(refusal)) from None
    if not isinstance(fields, dict) or (fields.get("kind") or "Config") != "Config":
        raise KubeconfigError(file, "it is not a kubeconfig")
    return Entry(fields, file.absolute())


def first_document(data: bytes) -> Any:
    """As client-go reads a kubeconfig or a plugin's answer. Raises a Refusal."""
    return next((document.value for document in parse(data, as_helm=True)), {})


@cache
def _read_once(pipe: Path) -> bytes:
    """For `--kubeconfig <(command)`."""
    return pipe.read_bytes()


def current_context(configs: list[Entry]) -> str:
    return next(filter(None, (config.text("current-context") for config in configs)), "")


def context_in(configs: list[Entry], name: str) -> Context:
    """The first file to define a name wins."""
    clusters, users, contexts = (named(configs, of) for of in ("cluster", "user", "context"))
    if name not in contexts:
        wanted = f'no context "{name}"' if name else "no current context"
        advice = f"; pass --context with one of: {', '.join(contexts)}" if contexts else ""
        where = ":".join(str(config.file) for config in configs)
        raise KubeconfigError(where, f"it has {wanted}{advice}")
    context = contexts[name]
    cluster = clusters.get(context.text("cluster"))
    if cluster is None or not cluster.text("server"):
        raise KubeconfigError(
            context.file, f"its {context.title} names no cluster that has a server"
        )
    user = users.get(context.text("user"), Entry({}, context.file))
    return Context(name, cluster, user, context.text("namespace") or "default")


def named(configs: list[Entry], section: str) -> dict[str, Entry]:
    entries: dict[str, Entry] = {}
    for config in configs:
        own: dict[str, Entry] = {}
        for item in config.parts(f"{section}s"):
            title = f'{section} "{(name := item.text("name"))}"'
            if name in own:
                raise config.error(f"{title} is defined twice; remove one")
            own[name] = Entry(item.part(section).fields, config.file, title)
        entries |= {name: entry for name, entry in own.items() if name not in entries}
    return entries
