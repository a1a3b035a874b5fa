"""Where a stack may make and read objects, and which roles it may grant."""

from collections.abc import Mapping
from dataclasses import dataclass

from driftmend.core.objects.identity import SERVICE, Json, Key, Type
from driftmend.core.objects.paths import dig
from driftmend.core.render.kind import Kind
from driftmend.core.render.scope import BINDINGS


class MisplacedError(Exception):
    """The program asks for what its kind does not allow."""


@dataclass(frozen=True, slots=True)
class Placement:
    owner: Key
    kind: Kind
    scopes: Mapping[str, bool | None]
    """Whether each type is namespaced, as far as that is known and matters."""

    @property
    def stack_name(self) -> str:
        """What `pulumi.get_stack()` gives."""
        return ".".join(filter(None, self.owner[2:]))

    def check_declared(self, wanted: Type, argument: str) -> None:
        declared = self.kind.children if argument == "children" else self.kind.reads
        if wanted in declared:
            return
        what = "children of" if argument == "children" else "kinds that .get() may read for"
        message = f"{wanted} is not among the {what} {self.owner.kind}"
        for other in declared:
            if other.group_kind == wanted.group_kind:
                raise MisplacedError(f'{message}; change "{other}" to "{wanted}" in @stack')
        raise MisplacedError(f'{message}; add "{wanted}" to {argument}=[...] in @stack')

    def place(self, manifest: Json, name: str) -> Key:
        """Fills in a child's name and namespace."""
        metadata, home = manifest["metadata"], self.owner.namespace
        metadata["name"] = metadata.get("name") or name
        namespace, is_namespaced = metadata.pop("namespace", ""), self._scope(Type.of(manifest))
        if home or (namespace and is_namespaced is not False):
            metadata["namespace"] = namespace or home
        key = Key.of(manifest)
        self._check_name(key)
        if home and key.namespace != home:
            message = f"{key} is outside its owner's namespace, {home}"
            raise MisplacedError(f'{message}; leave metadata.namespace out, or set scope="Cluster"')
        if is_namespaced and not key.namespace:
            raise MisplacedError(f"{key} needs metadata.namespace, as its owner has none")
        if key.group_kind in BINDINGS:
            self._check_binding(key, manifest.get("roleRef"))
        return key

    def to_read(self, wanted: Type, address: object) -> Key:
        if not isinstance(address, str) or address.count("/") > 1 or "" in address.split("/"):
            raise MisplacedError(f"the id {address!r} must be NAME or NAMESPACE/NAME")
        namespace, _, name = address.rpartition("/")
        home, is_namespaced = self.owner.namespace, self._scope(wanted)
        key = Key(*wanted.group_kind, "" if is_namespaced is False else namespace or home, name)
        self._check_name(key)
        if home and key.namespace not in ("", home):
            raise MisplacedError(f"{key} is outside the namespace of the resource that reads it")
        if is_namespaced and not key.namespace:
            raise MisplacedError(f"{key} needs a namespace; write NAMESPACE/{name}")
        return key

    def _scope(self, wanted: Type) -> bool | None:
        return self.scopes.get(str(wanted))

    def _check_name(self, key: Key) -> None:
        if any(part in (".", "..") or "/" in part or "%" in part for part in key[2:]):
            rule = 'a name cannot be "." or "..", or hold "/" or "%"'
            raise MisplacedError(f"{key.kind} {'/'.join(filter(None, key[2:]))!r}: {rule}")
        if key.group_kind == SERVICE.group_kind and "." in key.name and self.stack_name in key.name:
            cause = f"get_stack() is {self.stack_name}, and the name of a Service may hold no dot"
            raise MisplacedError(f"{key}: {cause}; build it from the resource's name")

    def _check_binding(self, key: Key, reference: object) -> None:
        role, binds = dig(reference, "name"), self.kind.binds
        makes_roles = any(child.kind == "ClusterRole" for child in self.kind.children)
        is_checked = binds and not makes_roles and dig(reference, "kind") == "ClusterRole"
        if is_checked and role and role not in binds:
            raise MisplacedError(f"{key} grants {role}, which is not in binds=[...] of @stack")
