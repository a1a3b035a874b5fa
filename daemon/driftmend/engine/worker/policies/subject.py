"""A desired object in the shape in which Pulumi's engine would show it to a policy."""

import json
import re
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

import orjson
from pulumi_policy import PolicyCustomTimeouts, PolicyResourceOptions

from driftmend.core.diff.ignore import IGNORE
from driftmend.core.objects.identity import SECRET, Json, Key
from driftmend.core.objects.paths import dig
from driftmend.core.render.secrets import HIDDEN, SECRET_PATHS, leaves, scrub, secret_values
from driftmend.engine.worker.sdk.policy import with_unknowns

# Numbers are floats under the Pulumi CLI. A pack must report the same in both places.
as_pulumi_would = json.JSONDecoder(parse_int=float).decode
_SHORT = 4
"""A shorter secret is hidden where it stands alone, but not inside every word that holds it."""


class Subject:
    def __init__(self, packed: list[Any]) -> None:
        key, api_version, self.body, self._secret, self._unknown, needs = packed
        self.key = Key(*key)
        self.needs = [Key(*need) for need in needs]
        self.type = f"kubernetes:{api_version if self.key.group else 'core/v1'}:{self.key.kind}"
        path = f"{self.key.namespace}/{self.key.name}".lstrip("/")
        self.urn = f"urn:pulumi:driftmend::driftmend::{self.type}::{path}"
        self.secrets = self._secrets()

    def fresh(self) -> tuple[Mapping[str, Any], PolicyResourceOptions]:
        """Properties and options that a policy may do with as it likes."""
        manifest: Json = as_pulumi_would(self.body)
        annotations = dig(manifest, "metadata", "annotations")
        ignored = dig(annotations, IGNORE)
        options = PolicyResourceOptions(
            protect=dig(annotations, "driftmend.dev/prune") == "false",
            ignore_changes=[path.strip() for path in str(ignored).split(",")] if ignored else [],
            delete_before_replace=None,
            aliases=[],
            custom_timeouts=PolicyCustomTimeouts(0, 0, 0),
            additional_secret_outputs=[],
        )
        return with_unknowns(manifest, self._unknown), options

    def _secrets(self) -> frozenset[str]:
        if not (self._secret or self.key[:2] == SECRET.group_kind or SECRET_PATHS in self.body):
            return frozenset()
        manifest = orjson.loads(self.body)
        marked = {str(leaf) for path in self._secret for _, leaf in leaves(dig(manifest, *path))}
        return secret_values(manifest) | (marked - {""})


class Redactor:
    """Takes secret values out of what a policy says, in the forms that Python prints them in."""

    def __init__(self, secrets: Iterable[str]) -> None:
        forms = {form for secret in secrets for form in _forms(secret) if form}
        self._long = [form for form in forms if len(form) >= _SHORT]
        short = sorted((form for form in forms if len(form) < _SHORT), key=lambda f: (-len(f), f))
        words = "|".join(map(re.escape, short))
        self._short = re.compile(rf"(?<!\w)(?:{words})(?!\w)") if short else None

    def __call__(self, text: str) -> str:
        # A stack validation may have thousands of both messages and secrets, so narrow them first.
        text = scrub(text, frozenset(form for form in self._long if form in text))
        text = self._short.sub(HIDDEN, text) if self._short else text
        return text.encode(errors="replace").decode()


def _forms(secret: str) -> Iterator[str]:
    yield from (secret, repr(secret)[1:-1], ascii(secret)[1:-1], repr(secret.encode())[2:-1])
    yield from (json.dumps(secret, ensure_ascii=only)[1:-1] for only in (True, False))
    # A policy may well quote one line of a file.
    yield from map(str.strip, secret.splitlines())
