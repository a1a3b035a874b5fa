"""What every way to log in gives."""

from dataclasses import dataclass
from datetime import datetime


@dataclass(frozen=True, slots=True, repr=False)
class Credentials:
    authorization: str | None = None
    identity: bytes = b""
    """A client certificate and its key, in PEM form."""
    expires: datetime | None = None


def bearer(token: str) -> str:
    return f"Bearer {token.strip()}"
