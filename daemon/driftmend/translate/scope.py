"""What a translation knows besides the resources: the owner that reads them, and its lookups."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Protocol

from driftmend.core.objects.identity import GITSYNC, SYSTEM_NAMESPACE, Json, Key, Type
from driftmend.core.objects.paths import Path
from driftmend.core.problems import Reason
from driftmend.core.render.intent import Document
from driftmend.source.errors import SourceError
from driftmend.source.git.url import is_same_host, is_same_repository, redact, ref_name
from driftmend.source.kept import Kept
from driftmend.source.snapshot import Snapshot
from driftmend.translate.resource import Resource, filled


class Lookups(Protocol):
    @property
    def runs(self) -> Kept | None: ...

    async def declared(self, key: Key) -> Resource | None:
        """One of Flux's resources in the directory of another GitSync."""

    async def files(self, repo: str, ref: str | None, path: str) -> Snapshot:
        """Of which `path` will be read. Raises a SourceError."""

    def is_this(self, repo: str, path: str) -> bool:
        """Whether the address means the repository that is being read."""


@dataclass(frozen=True, slots=True)
class Parent:
    """The GitSync or Chart in whose desired state the resources are."""

    key: Key
    tools: Sequence[str]
    inherited: Json
    """Its repository, and what goes with that, as the fields of a GitSync."""
    path: str | None
    namespace: str
    """That of resources that name none."""
    account: str | None = None
    is_translated: bool = False
    adopts: bool = False
    observes: bool = False
    only_renders: bool = False
    """Nothing will be applied, so what cannot be known may be guessed."""

    @property
    def is_platform(self) -> bool:
        """It acts as the daemon."""
        return self.key.namespace == SYSTEM_NAMESPACE and self.account is None

    def key_for(self, resource: Resource, kind: Type, suffix: str = "") -> Key:
        """What had the other tool's own permissions gets the daemon's, if this one has them."""
        namespace, name = resource.key.namespace, resource.key.name + suffix
        if self.is_platform and not resource.spec.get("serviceAccountName"):
            namespace, name = SYSTEM_NAMESPACE, f"{name}.{namespace}"
        return Key(*kind.group_kind, namespace, name)

    def follows(self, repo: str, ref: str | None) -> bool:
        own = self.inherited
        is_same_ref = ref_name(ref) == ref_name(own.get("ref"))
        return is_same_ref and is_same_repository(repo, own.get("repo", ""))


@dataclass(frozen=True, slots=True)
class Made:
    """A GitSync or a Chart."""

    key: Key
    spec: Json
    is_suspended: bool = False
    is_manual: bool = False
    """Its tool showed the differences, and left the sync to a person."""
    is_of_this_repository: bool = False


@dataclass(slots=True)
class Scope:
    parent: Parent
    lookups: Lookups
    local: Mapping[Key, Resource]
    warnings: list[str] = field(default_factory=list)
    used: list[Document] = field(default_factory=list)
    """What the resource at hand has referred to."""

    async def declared(self, key: Key) -> Resource | None:
        found = self.local.get(key) or await self.lookups.declared(key)
        self.used += [found.document] if found else []
        return found

    async def files(
        self, resource: Resource, at: Path, repo: str, ref: str | None, path: str
    ) -> Snapshot:
        try:
            return await self.lookups.files(repo, ref, path)
        except SourceError as error:
            raise resource.refusal(at, f": {error}", Reason.SOURCE_UNAVAILABLE) from None

    def reference(self, user: Key, holder: Resource, at: Path, name: str, namespace: str) -> Json:
        """To an object in `namespace`, from the GitSync or Chart `user`."""
        if namespace == user.namespace:
            return {"name": name}
        if user.namespace != SYSTEM_NAMESPACE:
            fault = f"needs an object in {namespace}, and a tenant in {user.namespace} has only"
            raise holder.refusal(at, f"{fault} those of its own namespace")
        return {"name": name, "namespace": namespace}

    def access(self, user: Key, holder: Resource, at: Path, repo: str) -> Json:
        """The parent's address, signers and login, as far as they are for this repository."""
        own = self.parent.inherited
        if is_same_repository(repo, own.get("repo", "")):
            repo, names = own["repo"], ["secretRef", "verify"]
            if redact(repo) != repo and user.namespace != self.parent.key.namespace:
                raise holder.refusal(
                    at, "needs the login in the address of the parent's repository"
                )
        else:
            names = ["secretRef"] if is_same_host(repo, own.get("repo", "")) else []
        return {"repo": repo} | self.passed_on(user, holder, at, names)

    def passed_on(self, user: Key, holder: Resource, at: Path, names: Sequence[str]) -> Json:
        """These of the parent's settings, each of which names a Secret."""
        own, found = self.parent.inherited, {}
        for name in (name for name in names if name in own):
            secret = own[name].get("secretRef", own[name])
            namespace = secret.get("namespace") or self.parent.key.namespace
            reference = self.reference(user, holder, at, secret["name"], namespace)
            found[name] = reference if name == "secretRef" else {"secretRef": reference}
        return found

    def pace(self, repo: str, ref: str | None) -> Json:
        """One commit often changes a resource and its directory, so both look for it together."""
        own = self.parent.inherited if self.parent.follows(repo, ref) else {}
        return filled({name: own.get(name) for name in ("schedule", "timezone")})

    def chart_in_git(self, git: Json, path: str) -> Json:
        """In the parent's own commit, the chart's files come with it: signed, and at one time."""
        parent = self.parent
        if parent.key.kind == GITSYNC.kind and parent.follows(git["repo"], git.get("ref")):
            return {"path": path}
        kept = ("repo", "ref", "secretRef", "schedule", "timezone")
        return {name: git[name] for name in kept if name in git} | {"path": path}
