"""Questions to the user's own clone. They change nothing in it."""

import os
import re
from collections.abc import Awaitable, Callable
from pathlib import Path
from typing import TypeVar

from driftmend.core.wording import short
from driftmend.source import process
from driftmend.source.charts.store import ChartStore
from driftmend.source.errors import SourceError
from driftmend.source.git.command import PREFIX, environment, not_started
from driftmend.source.git.commit import CommitTree, Damaged
from driftmend.source.git.commits import Commits
from driftmend.source.git.url import redact

_BRANCH = re.compile("refs/(?:heads|remotes/[^/]+)/(.+)")

T = TypeVar("T")


class Clone(Commits):
    """Its commits are read where they lie, so a file that is not needed costs nothing."""

    def __init__(self, root: Path, charts: ChartStore) -> None:
        super().__init__(charts)
        self._root = root

    async def fetch(self, ref: str | None) -> str:
        revision = await self._commit_of(ref or "HEAD")
        if await self._lacks_files(revision):  # reading would have git ask the remote for each
            cause = f"this partial clone lacks files of commit {short(revision)}"
            remedy = "clone without --filter, or run `git fetch --refetch --no-filter`"
            raise self._error(f"{cause}; {remedy}")
        return revision

    async def _commit_of(self, ref: str) -> str:
        """A checkout knows more names than a remote does: `origin/main`, `HEAD~2`."""
        asked = ("rev-parse", "--verify", "--quiet", "--end-of-options", f"{ref}^{{commit}}")
        revision = (await _git(self._root, *asked)).strip()
        if revision.isalnum():  # a range gives several
            return revision
        cause = f"it has no branch, tag or commit {ref!r}"
        if (await _git(self._root, "rev-parse", "--is-shallow-repository")).strip() == "true":
            remedy = "fetch that first, or all with `git fetch --unshallow`"
            cause += f"; it is a shallow clone, so {remedy}"
        raise self._error(cause)

    async def _lacks_files(self, revision: str) -> bool:
        if not await _git(self._root, "config", "--get-regexp", r"^remote\..*\.promisor$", "true"):
            return False
        asked = ("rev-list", "--objects", "--no-walk", "--quiet", "--missing=print", revision)
        return bool(await _git(self._root, *asked))

    async def _reading(self, revision: str, read: Callable[[CommitTree], Awaitable[T]]) -> T:
        try:
            return await read(CommitTree(_git_dir(self._root), revision))
        except Damaged:
            raise self._error(f"commit {short(revision)} is damaged; run `git fsck`") from None

    def _error(self, cause: str) -> SourceError:
        return SourceError(f"repository {redact(str(self._root))}: {cause}")


async def remotes_of(root: Path) -> list[str]:
    """As they are written and as `insteadOf` rewrites them, since a GitSync may have either."""
    if not _is_repository(root):
        return []
    written = await _git(root, "config", "--get-regexp", r"^remote\..*\.url$")
    rewritten = await _git(root, "remote", "--verbose")
    urls = [line.partition(" ")[2] for line in written.splitlines()]
    urls += [line.partition("\t")[2].rpartition(" (")[0] for line in rewritten.splitlines()]
    return [url if ":" in url else str(root / url) for url in dict.fromkeys(urls)]


async def checked_out(root: Path) -> str:
    """The branch, if any."""
    return (await _git(root, "symbolic-ref", "--quiet", "--short", "HEAD")).strip()


async def branch_named(root: Path, ref: str) -> str:
    """`prod` for `prod` and for `origin/prod`. Empty for a tag, a commit and `HEAD`."""
    asked = ("rev-parse", "--verify", "--quiet", "--symbolic-full-name", "--end-of-options", ref)
    found = _BRANCH.fullmatch((await _git(root, *asked)).strip())
    return found[1] if found and ref not in ("HEAD", "@") else ""


async def ignored_in(root: Path) -> frozenset[str]:
    """The files and folders that a commit would leave out."""
    if not _is_repository(root):
        return frozenset()
    asked = ("ls-files", "-z", "--others", "--ignored", "--exclude-standard", "--directory")
    return frozenset(path.rstrip("/") for path in await _listed(root, *asked))


async def edited_in(root: Path) -> frozenset[str]:
    """The files that differ from the commit that is checked out, but for ignored ones."""
    asked = ("status", "--porcelain", "-z", "--untracked-files=all", "--no-renames")
    rows = await _listed(root, "--no-optional-locks", *asked, "--ignore-submodules=all")
    return frozenset(row[3:].rstrip("/") for row in rows)


async def branches_with(root: Path, revision: str) -> frozenset[str]:
    asked = ("for-each-ref", "--format=%(refname)", "--contains", revision)
    names = (await _git(root, *asked, "refs/heads", "refs/remotes")).split()
    return frozenset(found[1] for name in names if (found := _BRANCH.fullmatch(name)))


async def is_behind(root: Path, head: str, base: str) -> bool:
    """Whether `base` has commits that `head` lacks. A shallow clone may not know."""
    common = (await _git(root, "merge-base", head, base)).strip()
    return common not in ("", base)


async def is_trial_merge(root: Path, revision: str) -> bool:
    """A merge that was made in this clone and pushed nowhere, as CI makes one."""
    unpushed = ("rev-list", "--merges", "--max-count=1", revision, "--not", "--remotes")
    return bool(await remotes_of(root)) and (await _git(root, *unpushed)).strip() == revision


async def _listed(root: Path, *args: str) -> list[str]:
    return (await _git(root, *args)).split("\0")[:-1]


def _is_repository(root: Path) -> bool:
    return os.path.exists(_git_dir(root) / "HEAD") or os.path.isfile(root / ".git")


def _git_dir(root: Path) -> Path:
    return root / ".git" if os.path.exists(root / ".git") else root


async def _git(root: Path, *args: str) -> str:
    """Empty if git finds nothing."""
    env = environment(_git_dir(root))
    try:
        done = await process.run([*PREFIX, *args], env=env, cwd=root, timeout=60)
    except TimeoutError:
        raise SourceError(f"repository {root}: git {args[0]} did not finish in time") from None
    except OSError as error:
        raise not_started(error) from None
    if done.code > 1 and done.errors:
        raise SourceError(f"repository {root}: {' '.join(done.errors.split())}")
    return os.fsdecode(done.output)
