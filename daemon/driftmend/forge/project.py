"""Where a repository's statuses go.

It follows from the GitSync's spec alone. Without `apiUrl` the API is on the repository's own host,
so a token for a company's server never reaches a public one.
"""

import re
from dataclasses import dataclass
from typing import Literal

from yarl import URL

from driftmend.forge.status import ForgeError
from driftmend.source.git.url import identity, parse_remote

Provider = Literal["github", "gitlab", "gitea"]

_API_PATHS = {"github": "/api/v3", "gitlab": "/api/v4", "gitea": "/api/v1"}
_SSH_ALIASES = {"ssh.github.com": "github.com", "altssh.gitlab.com": "gitlab.com"}


@dataclass(frozen=True, slots=True)
class Project:
    provider: Provider
    api: URL
    path: str
    """As in `acme/deploy`. On GitLab it may have subgroups."""
    ref: str | None = None
    """The branch or tag. GitLab keeps statuses by it, and guesses when it is not told."""

    def statuses(self, revision: str) -> URL:
        if self.provider == "gitlab":
            name = self.path.replace("/", "%2F")
            return self.api.joinpath("projects", name, "statuses", revision, encoded=True)
        return self.api.joinpath("repos", self.path, "statuses", revision, encoded=True)


def project_of(provider: Provider, repo: str, api_url: str | None, ref: str | None) -> Project:
    remote = parse_remote(repo)
    if remote.protocol == "file":
        raise ForgeError("spec.repo is a local path, which has no Git host to post to")
    is_web = remote.protocol in ("http", "https")
    page = _parsed(remote.address if is_web else _on_the_web(remote.address), "spec.repo")
    home = _parsed(api_url, "spec.commitStatus.apiUrl") if api_url else page.origin()
    names = page.raw_path.strip("/").removesuffix(".git").split("/")
    # A Git host may be served at a sub-path, which an HTTP address has and one for SSH lacks.
    if provider == "gitlab":  # with subgroups, only apiUrl tells where the sub-path ends
        above = _api_at(provider, home).raw_path.strip("/").split("/")[:-2]
        names = names[len(above) :] if is_web and names[: len(above)] == above else names
    else:
        above, names = names[:-2], names[-2:]
        home = home.joinpath(*above, encoded=True) if is_web and not api_url else home
    if len(names) < 2 or not all(names):
        raise ForgeError("spec.repo does not end in OWNER/NAME, so its project is not known")
    return Project(provider, _api_at(provider, home), "/".join(names), _branch_or_tag(ref))


def _on_the_web(address: str) -> str:
    """Without its port, since that of SSH says nothing about that of HTTPS."""
    host, _, path = identity(address).partition("/")
    return f"https://{_SSH_ALIASES.get(host, host)}/{path}"


def _parsed(address: str, field: str) -> URL:
    try:
        if (url := URL(address)).host and url.port:
            return url
    except ValueError:
        pass  # its text may quote the address
    raise ForgeError(f"{field} has no valid host and port")


def _api_at(provider: Provider, url: URL) -> URL:
    """`url` is the API's root, or else the Git host's."""
    host, path = (url.host or "").removeprefix("www."), url.raw_path.rstrip("/")
    if provider == "github" and re.fullmatch(r"(api\.)?(github|[^.]+\.ghe)\.com", host):
        return URL.build(scheme="https", host=f"api.{host.removeprefix('api.')}")
    suffix = _API_PATHS[provider]
    return url.with_path(path.removesuffix(suffix) + suffix, encoded=True)


def _branch_or_tag(ref: str | None) -> str | None:
    name = re.sub("^refs/(heads|tags)/", "", ref or "HEAD")
    return None if re.fullmatch("HEAD|refs/.*|[0-9a-fA-F]{7,64}", name) else name
