"""The files that a GitSync reads from another ref or repository than the change.

Nobody has reviewed a change yet. So an address that it alone names is fetched as a tenant would
fetch it: with none of the user's credentials, and never from this machine's disk.
"""

from contextlib import suppress

from driftmend.core.objects.owner import Owner
from driftmend.owners.gitsync.spec import spec_of
from driftmend.preview.change import Files
from driftmend.source.errors import SourceError
from driftmend.source.git.repository import GitCache
from driftmend.source.git.url import redact, ref_name
from driftmend.source.snapshot import CommitFiles

_NOBODY = ""
"""A tenant that no namespace is."""


async def in_clone(here: Files, ref: str | None, git: GitCache) -> CommitFiles | None:
    name = ref_name(ref)
    for spelling in (name, f"origin/{name}") if here.is_checkout else ():
        with suppress(SourceError):  # the caller tries the remote, or says that it is not shown
            return (await here.at(spelling, git)).commit
    return None


async def from_remote(sync: Owner, git: GitCache, *, is_known: bool) -> CommitFiles:
    """`is_known` says that the address was in use before the change. Raises a SourceError."""
    spec = spec_of(sync)
    repository = git.repository(spec.repo, tenant=None if is_known else _NOBODY)
    if git.charts.is_offline and not await repository.has(spec.ref or ""):
        raise SourceError(f"{spec.ref or 'HEAD'} of {redact(spec.repo)} is not cached")
    try:
        return CommitFiles(repository, await repository.fetch(spec.ref))
    except SourceError as error:
        if is_known:
            raise
        raise type(error)(f"{error} (a new address is read without your credentials)") from None
