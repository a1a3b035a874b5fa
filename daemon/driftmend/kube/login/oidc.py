"""The `oidc` auth-provider: an ID token, refreshed when it has expired.

A provider may accept each refresh token only once, and kubectl reads the same file. So the new
tokens are saved there, and nothing is refreshed unless the file can be written.
"""

import asyncio
import base64
import os
import re
import ssl
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import Any
from urllib.parse import quote_plus

import aiohttp
import orjson
import yaml
from yarl import URL

from driftmend.core.objects.identity import Json
from driftmend.kube.errors import ClusterError, UnreachableError
from driftmend.kube.kubeconfig import Entry, named, read_file
from driftmend.kube.login.credentials import Credentials, bearer
from driftmend.network import basic, cause_of, trusting
from driftmend.programs.locking import locked
from driftmend.proxies import proxy_from_environment

_EARLY = timedelta(seconds=10)
_TIMEOUT = aiohttp.ClientTimeout(total=20)
_LOCK_WAIT = 5
_GRACE = 5
_MUST_SAVE = "its OIDC token must be refreshed and saved"


async def credentials(user: Entry) -> Credentials:
    config = _config(user)
    if _is_valid(config):
        return _credentials(config)
    if not config.text("refresh-token"):
        raise user.error("its OIDC id-token has expired and it has no refresh-token; log in again")
    async with _refreshing(user):
        config = _config(_read_again(user)[1])
        if not _is_valid(config):  # or another process has just refreshed it
            renewal = asyncio.create_task(_renew(user, config))
            try:
                config = await asyncio.shield(renewal)
            except asyncio.CancelledError:  # the provider may have spent the old token already
                with suppress(TimeoutError, ClusterError):
                    await asyncio.wait_for(renewal, _GRACE)
                raise
    return _credentials(config)


async def _renew(user: Entry, config: Entry) -> Entry:
    tokens = await _refresh(config)
    async with _kubectls_lock(user):
        document, stored = _read_again(user)
        _config(stored).fields.update({name: token for name, token in tokens.items() if token})
        _save(document)
    if not tokens["id-token"]:
        raise user.error('the OIDC provider sent no id_token; log in with the scope "openid"')
    return replace(config, fields=config.fields | tokens)


def _read_again(user: Entry) -> tuple[Entry, Entry]:
    """The whole file, and this user within it."""
    document = read_file(user.file)
    users = named([document], "user").values()
    return document, next((each for each in users if each.title == user.title), user)


def _config(user: Entry) -> Entry:
    return user.part("auth-provider").part("config")


def _is_valid(config: Entry) -> bool:
    return bool(config.text("id-token")) and _expiry(config) > datetime.now(UTC)


def _credentials(config: Entry) -> Credentials:
    return Credentials(bearer(config.text("id-token")), expires=_expiry(config))


def _expiry(config: Entry) -> datetime:
    try:
        _, claims, _ = config.text("id-token").split(".")
        expiry = orjson.loads(base64.urlsafe_b64decode(claims + "==")).get("exp", 0)
        return datetime.fromtimestamp(float(expiry), UTC) - _EARLY
    except (ValueError, TypeError, AttributeError, OverflowError, OSError):
        raise config.error("its OIDC id-token is not a JWT") from None


@asynccontextmanager
async def _refreshing(user: Entry) -> AsyncIterator[None]:
    """Makes sure that new tokens can be saved, and lets one driftmend at a time get them."""
    if not os.access(user.file, os.W_OK):
        raise user.error(f"{_MUST_SAVE}, but the file is read-only")
    async with locked(user.file):
        async with _kubectls_lock(user):
            pass
        yield


@asynccontextmanager
async def _kubectls_lock(user: Entry) -> AsyncIterator[None]:
    """Held only for a moment: while it exists kubectl cannot write, and a kill would leave it."""
    lock = Path(f"{user.file}.lock")
    try:
        async with asyncio.timeout(_LOCK_WAIT):
            while not _create(lock):  # noqa: ASYNC110  (another process holds it)
                await asyncio.sleep(0.1)
    except TimeoutError:
        cause = f"{lock} exists; remove it if no kubectl is running"
        raise user.error(f"{_MUST_SAVE}, but {cause}") from None
    except OSError as error:
        raise user.error(f"{_MUST_SAVE}, but cannot create {lock}: {error.strerror}") from None
    try:
        yield
    finally:
        os.remove(lock)


def _create(lock: Path) -> bool:
    with suppress(FileExistsError):
        lock.touch(exist_ok=False)
        return True
    return False


async def _refresh(config: Entry) -> dict[str, str]:
    issuer, client = config.required("idp-issuer-url"), config.required("client-id")
    secret, token = config.text("client-secret"), config.text("refresh-token")
    grant = {"grant_type": "refresh_token", "refresh_token": token}
    async with _session(config) as session:
        discovery = f"{issuer.removesuffix('/')}/.well-known/openid-configuration"
        code, answer = await _ask(session, config, discovery)
        if code != 200 or not (endpoint := answer.text("token_endpoint")):
            raise config.error(f"its OIDC provider has no discovery document: HTTP {code}")
        # Providers differ in where they want the client's name, so both places are tried.
        header = {"Authorization": basic(quote_plus(client), quote_plus(secret))}
        code, answer = await _ask(session, config, endpoint, data=grant, headers=header)
        if code != 200 or answer.text("error"):
            grant |= {"client_id": client} | ({"client_secret": secret} if secret else {})
            again = await _ask(session, config, endpoint, data=grant)
            if again[1].text("error") != "invalid_client":  # or the first answer says more
                code, answer = again
    if code != 200 or answer.text("error"):
        cause = f"{answer.text('error') or f'HTTP {code}'} {answer.text('error_description')}"
        for hidden in filter(None, (token, secret)):
            cause = cause.replace(hidden, "[hidden]")
        cause = " ".join(cause.split())[:200]
        raise config.error(f"its OIDC provider refused the refresh-token ({cause}); log in again")
    return {"id-token": answer.text("id_token"), "refresh-token": answer.text("refresh_token")}


def _session(config: Entry) -> aiohttp.ClientSession:
    # Here the data wins over the file, whose path starts at the current directory.
    name = "idp-certificate-authority"
    data, path = config.text(f"{name}-data"), config.text(name)
    fields = {f"{name}-data": data} if data else {name: path and os.path.abspath(path)}
    try:
        tls = trusting(replace(config, fields=fields).pem(name), alone=True)
    except (ssl.SSLError, ValueError):
        raise config.error(f"its {name} holds no certificate in PEM form") from None
    return aiohttp.ClientSession(connector=aiohttp.TCPConnector(ssl=tls), timeout=_TIMEOUT)


async def _ask(
    session: aiohttp.ClientSession, config: Entry, url: str, **post: Any
) -> tuple[int, Entry]:
    try:
        method, proxy = "POST" if post else "GET", proxy_from_environment(URL(url))
        async with session.request(method, url, proxy=proxy, **post) as response:
            body = await response.read()
    except (ValueError, aiohttp.NonHttpUrlClientError):
        raise config.error("the address of its OIDC provider is not a URL") from None
    except (aiohttp.ClientError, TimeoutError) as error:
        message = f"cannot reach the OIDC provider at {URL(url).origin()}: {cause_of(error)}"
        raise UnreachableError(message) from None
    if response.status == 429 or response.status >= 500:
        raise UnreachableError(
            f"the OIDC provider at {URL(url).origin()} answered {response.status}"
        )
    fields: Json = {}
    with suppress(ValueError, TypeError):
        fields = dict(orjson.loads(body))
    return response.status, Entry(
        fields, config.file, f"{config.title}: its OIDC provider's answer"
    )


def _save(document: Entry) -> None:
    """In place, as kubectl does: the file may be a link or a mount, and keeps its owner."""
    text = yaml.dump(document.fields, Dumper=_Dumper, sort_keys=False, width=2**20)
    try:
        with document.file.open("r+") as file:
            file.write(text)
            file.truncate()
    except OSError as error:
        raise document.error(f"cannot save the new OIDC tokens: {error.strerror}") from None


class _Dumper(yaml.SafeDumper):
    """PyYAML would leave `y` or `1e3` bare, which kubectl does not read as text."""

    def represent_scalar(self, tag: str, value: Any, style: str | None = None) -> yaml.ScalarNode:
        needs_quotes = tag.endswith(":str") and re.match(r"[yYnN]$|[-+]?[.0-9]", value)
        return super().represent_scalar(tag, value, '"' if needs_quotes else style)
