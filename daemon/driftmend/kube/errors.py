"""How a request to the API server fails."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import orjson

from driftmend.core.objects.identity import Json
from driftmend.core.objects.paths import dig
from driftmend.core.problems import DriftmendError

IN_FRONT = "is a proxy or a sign-in page in front of it?"
_MISSING = re.compile(r'"([^"]+)" not found|(\S+) was found')
"""As in `namespaces "shop" not found` and `no PriorityClass with name high was found`."""
# The server opens a webhook's or a policy's denial with other words, whatever that says.
_INVALID = re.compile(r'\S+ "[^"]*" is invalid: ')
_NAME_TAKEN = re.compile(r'\S+ "[^"]*" already exists')


class ClusterError(DriftmendError):
    """Any failure to get something done in the cluster."""


class UnreachableError(ClusterError):
    """No answer came. A write may or may not have taken effect."""


class UnknownKindError(ClusterError):
    """The cluster does not serve this kind at this version."""


class ApiError(ClusterError):
    """The server's own refusal."""

    def __init__(self, code: int, status: Json) -> None:
        super().__init__(" ".join(str(status.get("message") or f"HTTP {code}").split()))
        self.code = code
        self.details: Json = status.get("details") or {}
        self.causes: list[Json] = dig(status, "details", "causes") or []

    @classmethod
    def from_reply(cls, code: int, body: bytes, server: str) -> "ApiError":
        status: Any
        try:
            status = orjson.loads(body)
        except orjson.JSONDecodeError:
            status = None
        if not isinstance(status, dict):  # a proxy, or a path that nothing serves
            status = {"message": f"HTTP {code}: {_explained(code, body, server)}"}
        return cls(code, status)

    @property
    def is_version_too_large(self) -> bool:
        """The server has not reached the resourceVersion that was asked for."""
        return any(dig(cause, "reason") == "ResourceVersionTooLarge" for cause in self.causes)

    # The server says the following in words alone: no reason or cause sets them apart.

    @property
    def lacks_permission(self) -> bool:
        """RBAC refused it. An admission plugin or a quota answers 403 too."""
        return self.code == 403 and "User " in str(self) and " cannot " in str(self)

    @property
    def is_invalid(self) -> bool:
        """The server's own validation refused it. A webhook or a policy can answer 422 too."""
        return self.code == 422 and bool(self.causes) and bool(_INVALID.match(str(self)))

    @property
    def is_denial(self) -> bool:
        """Admission or validation refused what this user may ask for."""
        return self.code in (400, 403, 422) and not self.lacks_permission

    @property
    def is_name_taken(self) -> bool:
        """A create has passed validation and admission, which come first."""
        return self.code == 409 and bool(_NAME_TAKEN.fullmatch(str(self)))

    @property
    def is_malformed_apply(self) -> bool:
        """What was applied does not fit the schema."""
        return self.code == 500 and "typed patch object" in str(self)

    @property
    def is_version_mismatch(self) -> bool:
        """The object has a field that the version of some managedFields entry does not know."""
        return self.code == 500 and "typed " not in str(self) and "not declared" in str(self)

    @property
    def is_outdated_object(self) -> bool:
        """What is stored no longer fits the schema, so nothing can be applied over it."""
        return self.code == 500 and "typed live object" in str(self)

    @property
    def missing_names(self) -> set[str]:
        """Of the objects that the request depends on and that the server did not find."""
        return {name for found in _MISSING.findall(str(self)) for name in found if name}


def _explained(code: int, body: bytes, server: str) -> str:
    if b"HTTP request" in body and b"HTTPS" in body:  # in the words of Go, and of nginx
        return f"{server} expects TLS; start the kubeconfig's server with https://"
    if 300 <= code < 400:
        return f"{server} redirects; {IN_FRONT}"
    return body[:200].decode(errors="replace")


def is_passing(error: ClusterError) -> bool:
    """The same request may well succeed later."""
    if isinstance(error, ApiError):
        return error.code in (401, 409, 410, 429) or error.code >= 500
    return isinstance(error, UnreachableError)


@contextmanager
def tolerating(*codes: int) -> Iterator[None]:
    """Leaves the block quietly if the server answers with one of these."""
    try:
        yield
    except ApiError as error:
        if error.code not in codes:
            raise
