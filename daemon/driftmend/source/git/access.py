"""Who git is when it calls a remote: the user, or a Secret's login and nobody else."""

import os
import re
import shlex
import sys
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass

from driftmend.source.errors import SourceError
from driftmend.source.git.login import Login
from driftmend.source.git.url import Remote

TENANT_PROTOCOLS = ("https", "http", "ssh")
_TOKEN_USER = "x-access-token"  # GitHub's apps need this name, and other servers take any
# The way to the network and whom to trust there, but nothing that says who we are.
_IMPERSONAL = re.compile(
    r"PATH|TMPDIR|LC_ALL|LD_LIBRARY_PATH|(?i:(https?|all|no)_proxy)|SSL_CERT_(FILE|DIR)"
    r"|GIT_(DIR|EXEC_PATH|ALLOW_PROTOCOL|SSL_CAINFO|SSL_CAPATH|TERMINAL_PROMPT|NO_REPLACE_OBJECTS)"
)
_NOBODY = {
    "HOME": os.devnull,  # no .netrc
    "GIT_CONFIG_GLOBAL": os.devnull,
    "GIT_CONFIG_NOSYSTEM": "1",
    "KRB5CCNAME": "MEMORY:",
}
_HELPER = (
    '!f() { test "$1" != get || printf "username=%s\\npassword=%s\\n"'
    ' "$DRIFTMEND_GIT_USERNAME" "$DRIFTMEND_GIT_PASSWORD"; }; f'
)
_SSH_OPTIONS = (
    "BatchMode=yes",
    "PreferredAuthentications=publickey",
    "IdentitiesOnly=yes",
    "IdentityAgent=none",
    "StrictHostKeyChecking=yes",
    f"GlobalKnownHostsFile={os.devnull}",
    "UpdateHostKeys=no",
    "CheckHostIP=no",
)


@dataclass(frozen=True, slots=True)
class Access:
    remote: Remote
    login: Login | None = None
    tenant: str | None = None

    @property
    def clone(self) -> str:
        """Names the clone. A rotated password must not lose it, so no secret is part of this."""
        if self.login is None and self.tenant is None:
            return self.remote.address
        return ascii((self.remote.address, self.login and self.login.name, self.tenant))

    @property
    def credentials(self) -> tuple[str, str | None] | None:
        """The user name and password for HTTP."""
        remote, login = self.remote, self.login
        if login and login.password and remote.protocol.startswith("http"):
            return login.username or remote.username or _TOKEN_USER, login.password
        return None if remote.username is None else (remote.username, remote.password)

    def missing_login(self) -> str | None:
        """Why the remote cannot be called."""
        login, protocol = self.login, self.remote.protocol
        if login is None:
            lacks_key = self.tenant is not None and protocol == "ssh"
            return "SSH needs spec.secretRef, with identity and known_hosts" if lacks_key else None
        if login.is_empty:
            return f"it cannot be fetched until the Secret {login.name} can be read"
        if protocol == "ssh" and not login.identity:
            return f"SSH needs identity and known_hosts in the Secret {login.name}"
        if protocol.startswith("http") and not (login.password or login.ca):
            return f"the Secret {login.name} holds an SSH key; use an SSH address, or a password"
        return None

    @contextmanager
    def applied(self, ambient: dict[str, str]) -> Iterator[dict[str, str]]:
        """The environment for one command. Other users can see neither it nor its files."""
        env, login = self._environment(ambient), self.login
        with ExitStack() as files:
            if login and login.ca:
                env["GIT_SSL_CAINFO"] = files.enter_context(_private_file(login.ca))
            if login and login.identity and self.remote.protocol == "ssh":
                identity = files.enter_context(_private_file(login.identity))
                hosts = files.enter_context(_private_file(login.known_hosts or b""))
                env |= {"GIT_SSH_COMMAND": _ssh(identity, hosts), "GIT_SSH_VARIANT": "ssh"}
            yield env

    def _environment(self, ambient: dict[str, str]) -> dict[str, str]:
        env = dict(ambient)
        if self.tenant is not None or (self.login and self.remote.protocol != "file"):
            env = {name: env[name] for name in env if _IMPERSONAL.fullmatch(name)} | _NOBODY
        if self.tenant is not None:
            allowed = env["GIT_ALLOW_PROTOCOL"].split(":")
            env["GIT_ALLOW_PROTOCOL"] = ":".join(p for p in TENANT_PROTOCOLS if p in allowed)
        if credentials := self.credentials:
            env |= self._password(*credentials, int(env.get("GIT_CONFIG_COUNT") or 0))
        return env

    def _password(self, username: str, password: str | None, count: int) -> dict[str, str]:
        scope = f"credential.{self.remote.origin}"
        settings = (
            # A password replaces the user's own helpers, which would store it. A lone name is
            # offered to them first, and then tried as a token.
            (f"{scope}.username", username) if password is None else (f"{scope}.helper", ""),
            (f"{scope}.helper", _HELPER),
            # What a redirect carries along depends on the versions of git and curl.
            ("http.followRedirects", "false"),
        )
        env = {"DRIFTMEND_GIT_USERNAME": username, "DRIFTMEND_GIT_PASSWORD": password or ""}
        for at, (name, value) in enumerate(settings, count):
            env |= {f"GIT_CONFIG_KEY_{at}": name, f"GIT_CONFIG_VALUE_{at}": value}
        return env | {"GIT_CONFIG_COUNT": str(count + len(settings))}


def _ssh(identity: str, hosts: str) -> str:
    options = (*_SSH_OPTIONS, f'IdentityFile="{identity}"', f'UserKnownHostsFile="{hosts}"')
    return shlex.join(["ssh", "-F", os.devnull, *(f"-o{option}" for option in options)])


@contextmanager
def _private_file(data: bytes) -> Iterator[str]:
    """On Linux it is only in memory, so that not even a kill leaves it behind."""
    with ExitStack() as stack:
        descriptor, path = None, ""
        if sys.platform == "linux":
            with suppress(AttributeError, OSError):  # an old C library, or no /proc
                process = os.readlink("/proc/self")
                descriptor = os.memfd_create("driftmend")
                stack.callback(os.close, descriptor)
                # ssh closes the descriptors that it inherits, so it has to open ours.
                path = f"/proc/{process}/fd/{descriptor}"
        try:
            if descriptor is None:
                named = stack.enter_context(tempfile.NamedTemporaryFile(prefix="driftmend-"))
                descriptor, path = named.fileno(), named.name
            os.fchmod(descriptor, 0o600)
            with open(descriptor, "wb", closefd=False) as file:
                file.write(data)
        except OSError as error:
            raise SourceError(f"cannot hand credentials to git: {error.strerror}") from error
        yield path
