"""Where a Chart's files come from: a repository, a registry, Git, or the commit of its GitSync."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import NamedTuple, Protocol

from driftmend.core.objects.identity import SECRET, SYSTEM_NAMESPACE, Key
from driftmend.core.objects.owner import Owner
from driftmend.core.problems import Problem, Reason
from driftmend.core.render.intent import Attached
from driftmend.owners.chart.errors import ChartError, as_problems, invalid
from driftmend.owners.chart.spec import spec_of
from driftmend.source.build.chart import gather, reads_its_gitsync
from driftmend.source.charts.credentials import Credentials
from driftmend.source.charts.folder import Gatherer
from driftmend.source.charts.package import Files, digest_of
from driftmend.source.charts.store import NotCachedError, Pin
from driftmend.source.git.login import Login
from driftmend.source.git.repository import GitCache, Repository
from driftmend.source.git.url import redact

Data = Mapping[str, bytes]
"""Of a ConfigMap or a Secret."""


class Surroundings(Protocol):
    """What a Chart names. The daemon has it from the cluster, and a preview from the change too."""

    async def login(self, key: Key) -> Data | None: ...

    async def values(self, key: Key) -> Data | None: ...

    async def attached(self) -> Attached | None:
        """The files that its GitSync has read for it."""


class Artifact(NamedTuple):
    """One content of a chart, and how to get it again."""

    source: str
    """The digest of the settings by which it was found."""
    digest: str
    version: str = ""
    """In Git, the commit."""
    archive: str = ""


@dataclass(frozen=True, slots=True)
class ChartSource:
    """Both methods raise a ChartError."""

    chart: Owner
    surroundings: Surroundings
    git: GitCache

    async def resolve(self, known: Artifact | None = None) -> Artifact:
        """The newest that the spec allows. `known` is an earlier answer for the same settings."""
        spec = spec_of(self.chart)
        with as_problems():
            if wanted := spec.wanted:
                if known and wanted.is_fixed:
                    return known
                pin = await self.git.charts.resolve(wanted, await self._credentials())
                return Artifact(spec.source, pin.digest, pin.version, pin.archive)
            if not spec.repo:
                return Artifact(spec.source, spec.files_digest or "")
            commit = await self._commit(await self._repository(), spec.ref)
            if known and known.version == commit:
                return known
            return Artifact(spec.source, digest_of(await self._from_git(commit)), commit)

    async def files(self, artifact: Artifact) -> tuple[Files, Files]:
        """The chart with its dependencies, and the values files that lie outside it."""
        spec, charts = spec_of(self.chart), self.git.charts
        with as_problems():
            in_git: Files = {}
            if reads_its_gitsync(self.chart.spec):
                in_git = await self._attached()
            elif spec.path:
                in_git = await self._from_git(artifact.version)
            outside = {path[1:]: data for path, data in in_git.items() if path.startswith("/")}
            if wanted := spec.wanted:
                pin = Pin(artifact.version, artifact.digest, artifact.archive)
                return await charts.files(wanted, pin, await self._credentials()), outside
            inside = {path: data for path, data in in_git.items() if not path.startswith("/")}
            return await charts.completed(inside, await self._credentials()), outside

    async def _attached(self) -> Files:
        attached = await self.surroundings.attached()
        if attached is None:
            raise invalid(
                "the spec names files of its GitSync's repository, but no GitSync has this Chart "
                "in a commit that can be read; commit it, or name a repository in spec.repo"
            )
        if attached.problem:
            raise ChartError(attached.problem)
        return attached.files

    async def _commit(self, repository: Repository, ref: str | None) -> str:
        if self.git.charts.is_offline and not await repository.has(ref or ""):
            raise NotCachedError(
                f"{ref or 'HEAD'} of {redact(spec_of(self.chart).repo or '')} is not known"
            )
        return await repository.fetch(ref)

    async def _from_git(self, commit: str) -> Files:
        repository, spec = await self._repository(), self.chart.spec
        await repository.ensure(commit)
        return await repository.with_tree(commit, lambda tree: gather(Gatherer(tree), spec, {}))

    async def _repository(self) -> Repository:
        secret = await self._secret()
        login = Login.from_secret(*secret) if secret and secret[1] else None
        return self.git.repository(spec_of(self.chart).repo or "", login, self._tenant or None)

    async def _credentials(self) -> Credentials:
        name, data = await self._secret() or ("", {})
        return Credentials.of(self._tenant, spec_of(self.chart).repo, name, data)

    async def _secret(self) -> tuple[str, Data] | None:
        if not (reference := spec_of(self.chart).secret_ref):
            return None
        key = Key(*SECRET.group_kind, self.chart.key.namespace, reference.name)
        if (data := await self.surroundings.login(key)) is None:
            raise missing(key, "spec.secretRef")
        return f"{key.namespace}/{key.name}", data

    @property
    def _tenant(self) -> str:
        return "" if self.chart.key.namespace == SYSTEM_NAMESPACE else self.chart.key.namespace


def missing(key: Key, field: str) -> ChartError:
    message = f"{key}, named in {field}, does not exist"
    return ChartError(Problem(Reason.SOURCE_UNAVAILABLE, message, related=key, field=field))
