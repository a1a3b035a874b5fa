"""Posts one status. The token goes to the project's API and nowhere else."""

import re
import ssl
import time
from collections.abc import Mapping
from dataclasses import dataclass, field
from importlib.metadata import version

import aiohttp
import orjson

from driftmend.core.objects.identity import Json
from driftmend.core.render.secrets import scrub
from driftmend.core.wording import clip, printable
from driftmend.forge.project import Project
from driftmend.forge.status import CommitStatus, ForgeError, State
from driftmend.network import LONGEST_WAIT, cause_of, retry_after, system_trust, trusting
from driftmend.proxies import proxy_from_environment

NO_SUCH_COMMIT = {"github": (404, 422), "gitlab": (404,), "gitea": (404, 500)}
"""What each answers for a commit that it does not have, though not only for that."""

_TIMEOUT = aiohttp.ClientTimeout(total=10)
_PAUSE = 5
"""Seconds after a timeout, so that the posts behind it do not each wait for one of their own."""
_LONGEST_ANSWER = 8192
_LONGEST_DESCRIPTION = {"github": 140, "gitlab": 255, "gitea": 255}
_GITHUB_STATES = {State.RUNNING: "pending", State.CANCELED: "error"}
"""Gitea's too. Its `skipped` and `warning` would add up to a success."""
_GITLAB_STATES = {State.FAILURE: "failed"}
_HINTS = {
    401: "check the token",
    403: "the token must be allowed to write commit statuses",
    404: "check spec.commitStatus.apiUrl, and that the token has access to the repository",
}
_MOVED = "a redirect is not followed, so correct spec.repo or spec.commitStatus.apiUrl"


@dataclass(frozen=True, slots=True)
class Credentials:
    token: str = field(repr=False)
    tls: ssl.SSLContext = field(default_factory=system_trust)

    @classmethod
    def from_secret(cls, name: str, data: Mapping[str, bytes]) -> "Credentials":
        if not (token := data.get("token", b"").strip()):
            raise ForgeError(f"{name} has no key token, or it is empty")
        if not re.fullmatch(b"[!-~]+", token):
            raise ForgeError(f"{name}: token must be one word of ASCII characters")
        if "ca.crt" not in data:
            return cls(token.decode())
        try:
            tls = trusting(data["ca.crt"])
        except (ssl.SSLError, ValueError):
            raise ForgeError(f"{name}: ca.crt is not a certificate in PEM form") from None
        return cls(token.decode(), tls)


async def post(project: Project, login: Credentials, context: str, status: CommitStatus) -> None:
    try:
        await _send(project, login, context, status)
    except ForgeError as error:
        if error.code != 400 or "Cannot transition status" not in str(error):
            raise
        # GitLab cannot repeat or take back an open status. After one has ended, it begins another.
        await _send(project, login, context, status._replace(state=State.CANCELED))
        await _send(project, login, context, status)


async def _send(project: Project, login: Credentials, context: str, status: CommitStatus) -> None:
    url = project.statuses(status.revision)
    scheme = "token" if project.provider == "gitea" else "Bearer"
    headers = {
        "Authorization": f"{scheme} {login.token}",
        "Accept": "application/json",
        "User-Agent": f"driftmend/{version('driftmend')}",
    }
    try:
        async with aiohttp.request(
            "POST",
            url,
            json=_body(project, context, status),
            headers=headers,
            allow_redirects=False,
            proxy=proxy_from_environment(url),
            ssl=login.tls,
            timeout=_TIMEOUT,
        ) as response:
            answer = b""
            while chunk := await response.content.read(_LONGEST_ANSWER - len(answer)):
                answer += chunk
    except (aiohttp.ClientError, TimeoutError) as error:
        cause = scrub(cause_of(error), frozenset({login.token}))
        wait = _PAUSE if isinstance(error, TimeoutError) else 0
        raise ForgeError(f"cannot reach {project.api}: {cause}", wait=wait) from None
    # A login page in front of the API answers 200 too.
    if response.status >= 300 or response.content_type != "application/json":
        said = scrub(_message_in(answer), frozenset({login.token}))
        raise _refusal(project, response.status, response.headers, said)


def _body(project: Project, context: str, status: CommitStatus) -> Json:
    # GitHub refuses the characters that take four bytes.
    line = re.sub("[^\0-\uffff]", "\ufffd", printable(" ".join(status.message.split())))
    body = {"description": _shortened(line, _LONGEST_DESCRIPTION[project.provider])}
    if project.provider != "gitlab":
        return body | {"context": context, "state": _GITHUB_STATES.get(status.state, status.state)}
    body |= {"name": context, "state": _GITLAB_STATES.get(status.state, status.state)}
    return body | ({"ref": project.ref} if project.ref else {})


def _shortened(line: str, most: int) -> str:
    """In the middle: a sentence begins with the object, and ends with the cause."""
    data, end = line.encode(), most * 3 // 5
    return clip(line, most - end) + data[-end:].decode(errors="ignore") if data[most:] else line


def _message_in(answer: bytes) -> str:
    """Only what a Git host's own errors say: any other body may be a page of some other server."""
    try:
        found = orjson.loads(answer)
    except orjson.JSONDecodeError:
        return ""
    if not isinstance(found, dict):
        return ""
    said = (found.get(name) for name in ("message", "error_description", "errors"))
    return " ".join(s if isinstance(s, str) else orjson.dumps(s).decode() for s in said if s)


def _refusal(project: Project, code: int, headers: Mapping[str, str], said: str) -> ForgeError:
    lead, wait = f"{project.api} answered {code} for {project.path}", retry_after(headers)
    reset = headers.get("X-RateLimit-Reset", "")
    if code in (403, 429) and headers.get("X-RateLimit-Remaining") == "0" and reset.isdecimal():
        wait = max(wait, min(float(reset) - time.time(), LONGEST_WAIT), 1)
    if code == 429 or (code == 403 and (wait or "rate limit" in said.lower())):
        return ForgeError(f"{lead}: the rate limit is used up", code, wait or 60)
    hint = (
        "that address is not the Git host's API"
        if code < 300
        else _MOVED
        if code < 400
        else _HINTS.get(code)
    )
    detail = "; ".join(filter(None, (clip(printable(said), 300), hint)))
    return ForgeError(f"{lead}: {detail}" if detail else lead, code, wait)
