"""Calls git without prompts or hooks."""

import base64
import os
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import quote, urljoin

from driftmend.core.wording import clip, printable
from driftmend.source import process
from driftmend.source.errors import NO_CREDENTIALS, SourceError
from driftmend.source.git.access import Access
from driftmend.source.git.failure import explanation, main_cause
from driftmend.source.git.url import SCHEMES, Remote, redact

# Any other GIT_ variable describes the repository or the command that we were started from.
_INHERITED = re.compile(
    r"GIT_(CONFIG_.*|SSH.*|SSL_.*|PROXY_.*|HTTP_.*|EXEC_PATH|ALLOW_PROTOCOL)|(?!GIT_).*", re.DOTALL
)
_FIXED = {
    "GIT_TERMINAL_PROMPT": "0",
    "GIT_ASKPASS": "",
    "SSH_ASKPASS_REQUIRE": "never",
    "GCM_INTERACTIVE": "never",
    "GIT_NO_REPLACE_OBJECTS": "1",
    "LC_ALL": "C",
}
_SETTINGS = (
    f"core.hooksPath={os.devnull}",
    "core.fsmonitor=false",
    "core.logAllRefUpdates=false",
    "core.commitGraph=false",
    "fetch.writeCommitGraph=false",
    "gc.writeCommitGraph=false",
    "gc.auto=0",
    "maintenance.auto=false",
)
_VARYING = re.compile(r" after \d+ (ms|milliseconds)|(?<=tmp_)(pack|idx|obj)_\w+|(?<=shallow_)\w+")
_AUTHORIZATION = re.compile(r"(?:(?<=\bBasic )|(?<=\bBearer ))(?![A-Za-z][a-z]+\b)[\w+/.~-]{8,}=*")
"""We do not know what the user's own credential helper has sent."""
_TOKEN_LENGTH = 20
"""A user name this long may be a token, beside a password such as `x-oauth-basic`."""
_SHORTEST_PART = 6
"""A shorter password is masked only where it is a whole word."""
_REDIRECTED = re.compile(r"The requested URL returned error: 30\d")
_LOCATION = re.compile(r"<= Recv header: location: *(\S+)", re.IGNORECASE)
_TRACE = {"GIT_TRACE_CURL": "1", "GIT_TRACE_CURL_NO_DATA": "1"}
_MOST_REDIRECTS = 5
_NO_REPOSITORY = Path(os.devnull)

PREFIX = ("git", *(word for setting in _SETTINGS for word in ("-c", setting)))


class GitFailed(SourceError):
    """git ran and said no, as opposed to hanging or being absent."""


def environment(git_dir: Path) -> dict[str, str]:
    env = {name: value for name, value in os.environ.items() if _INHERITED.fullmatch(name)}
    allowed = env.get("GIT_ALLOW_PROTOCOL", ":".join(SCHEMES)).split(":")
    env["GIT_ALLOW_PROTOCOL"] = ":".join(scheme for scheme in SCHEMES if scheme in allowed)
    return env | _FIXED | {"GIT_DIR": str(git_dir)}


def not_started(error: OSError) -> SourceError:
    hint = "; install it" if isinstance(error, FileNotFoundError) else ""
    return SourceError(f"cannot run git: {error.strerror}{hint}")


@dataclass(frozen=True, slots=True)
class Git:
    access: Access
    folder: Path
    timeout: float

    async def run(
        self,
        git_dir: Path,
        *args: str,
        timeout: float | None = None,
        feed: str = "",
        env: Mapping[str, str] | None = None,
    ) -> str:
        """For work in the cache, which needs no credentials."""
        done = await self._start(args, environment(git_dir) | dict(env or {}), timeout, feed)
        return self._output(args[0], done)

    async def call(
        self,
        command: Sequence[str],
        refs: Sequence[str],
        git_dir: Path = _NO_REPOSITORY,
        timeout: float | None = None,
        more: Mapping[str, str] | None = None,
    ) -> str:
        """Runs `git COMMAND -- ADDRESS REFS`, with `more` variables."""
        if cause := self.access.missing_login():
            raise SourceError(self.about(cause))
        address = self.access.remote.address
        with self.access.applied(environment(git_dir)) as env:
            for _ in range(_MOST_REDIRECTS):
                words = (*command, "--", address, *refs)
                done = await self._start(words, env | dict(more or {}), timeout)
                if not (done.code and self.access.credentials and _REDIRECTED.search(done.errors)):
                    return self._output(command[0], done)
                address = await self._redirect(address, env)
        raise SourceError(self.about("it redirects too often"))

    def about(self, cause: str) -> str:
        return f"repository {redact(self.access.remote.address)}: {printable(cause)}"

    async def _redirect(self, address: str, env: dict[str, str]) -> str:
        """git follows every redirect or none. With a password, only the same host will do."""
        probe = await self._start(("ls-remote", "--", address, "HEAD"), env | _TRACE)
        location = next(reversed(_LOCATION.findall(probe.errors)), "")
        try:
            target = urljoin(f"{address.rstrip('/')}/info/refs", location).partition("?")[0]
        except ValueError:
            target = ""
        moved = Remote(target.removesuffix("/info/refs"))
        if not location or moved.address == target:
            raise SourceError(self.about("it redirects to something that is not a repository"))
        if moved.origin.lower() != self.access.remote.origin.lower():
            cause = f"it redirects to {redact(moved.origin)}, which gets no credentials"
            raise SourceError(self.about(self._masked(f"{cause}; use the new address")))
        return moved.address

    async def _start(
        self, args: Sequence[str], env: dict[str, str], timeout: float | None = None, feed: str = ""
    ) -> process.Finished:
        timeout, root = timeout or self.timeout, Path(self.folder.anchor)
        try:
            return await process.run(
                [*PREFIX, *args], env=env, cwd=root, timeout=timeout, feed=feed.encode()
            )
        except TimeoutError:
            raise SourceError(self.about(f"git {args[0]} timed out after {timeout:g}s")) from None
        except process.TooMuchOutput:
            raise SourceError(self.about(f"git {args[0]} printed too much")) from None
        except OSError as error:
            raise not_started(error) from error

    def _output(self, verb: str, done: process.Finished) -> str:
        if done.code:
            raise GitFailed(self.about(self._cause(done.errors) or f"git {verb} failed"))
        return done.output.decode(errors="replace").strip()

    def _masked(self, text: str) -> str:
        """A host may repeat what it was sent, in any of the forms that it travels in."""
        if not self.access.credentials:
            return text
        username, password = self.access.credentials
        secrets = [password or username, *([username] if len(username) >= _TOKEN_LENGTH else [])]
        basic = base64.b64encode(f"{username}:{password or ''}".encode(errors="replace")).decode()
        quoted = (quote(secret, safe="", errors="replace") for secret in secrets)
        for form in filter(None, (basic, basic.rstrip("="), *secrets, *quoted)):
            is_word = len(form) < _SHORTEST_PART
            text = re.sub(
                rf"(?<!\w){re.escape(form)}(?!\w)" if is_word else re.escape(form), "***", text
            )
        return text

    def _cause(self, errors: str) -> str:
        login = self.access.login
        if login and "Host key verification failed" in errors:
            state = "differs from the one" if "HAS CHANGED" in errors else "is not"
            return f"the host's key {state} in known_hosts of the Secret {login.name}"
        if login and re.search(r"^Load key ", errors, re.MULTILINE):
            return f"ssh cannot read identity of the Secret {login.name}"
        cause, said = main_cause(errors), self._shown(explanation(errors))
        if "terminal prompts disabled" in cause:
            cause = NO_CREDENTIALS
        if "error setting certificate" in cause or "CAfile: " in cause:
            cause = re.sub(r"[.:]? *CAfile: .*", "", cause)  # the path differs each time
        cause = self._shown(re.sub(r"^(fatal|error): (unable to access '[^']*': )?", "", cause))
        return f"{cause} (remote: {said})".lstrip() if said else cause

    def _shown(self, text: str) -> str:
        """Without credentials, and the same each time."""
        text = _AUTHORIZATION.sub("***", self._masked(text))
        text = re.sub(r"\b\w+://[^\s']+", lambda url: redact(url[0]), text)
        return clip(_VARYING.sub("", text.replace(str(self.folder), "<cache>")), 500)
