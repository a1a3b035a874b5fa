"""`@stack`: makes a kind of a function and the type of its spec."""

import inspect
import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from types import NoneType
from typing import Any, Literal, get_args, get_origin

from pydantic import PydanticUndefinedAnnotation, PydanticUserError

from driftmend.api.errors import Fault, InvalidKind, InvalidResource
from driftmend.api.resource import Resource, Spec
from driftmend.api.status import add_columns, own_status, status_fields
from driftmend.api.structural import spec_schema
from driftmend.api.validation import read_resource
from driftmend.core.objects.identity import BUILT_IN_OWNERS, SECRET, GroupKind, Json, Type
from driftmend.core.problems import Origin
from driftmend.core.render.kind import Kind
from driftmend.core.status.schema import custom_resource_definition

Program = Callable[[Resource[Any]], Spec | None]

IMPORTED: dict[GroupKind, Origin] = {}
"""Where each kind that this process has imported is defined, for `driftmend.render`."""

_LABEL = "[a-z0-9]([-a-z0-9]*[a-z0-9])?"
_NAME = "[a-z]([-a-z0-9]{0,61}[a-z0-9])?"
_KIND = "[A-Z][A-Za-z0-9]*"
_CHILD = rf"({_LABEL}(\.{_LABEL})*/{_NAME}|v1)/{_KIND}"


@dataclass(frozen=True, eq=False)
class Definition:
    """A kind together with its code. It takes the place of the decorated function."""

    kind: Kind
    program: Program
    model: type[Spec]
    schema: Json
    """The structural schema of the spec."""
    status: Json
    """That of the status fields that the program returns. Empty if it returns none."""

    def resource(self, manifest: Json) -> Resource[Any]:
        """What the program is given for a manifest. Raises InvalidResource."""
        return read_resource(manifest, self.schema, self.model, namespaced=self.kind.namespaced)

    def validate(self, manifest: Json) -> list[Fault]:
        """What the API server, CEL rules aside, or the spec's own validators would refuse."""
        try:
            self.resource(manifest)
        except InvalidResource as error:
            return error.faults
        return []


def stack(
    api_version: str,
    kind: str,
    *,
    children: Sequence[str],
    plural: str | None = None,
    short_names: Sequence[str] = (),
    scale: str | None = None,
    reads: Sequence[str] = (),
    scope: Literal["Namespaced", "Cluster"] = "Namespaced",
    binds: Sequence[str] = (),
    columns: Mapping[str, str] | None = None,
    also_served: Sequence[str] = (),
) -> Callable[[Program], Definition]:
    """Declares a kind whose children the decorated Pulumi program creates.

    The function takes one `Resource[YourSpec]`, and its docstring describes the kind. If it is
    annotated to return a `Spec`, those fields are part of the status.

    Args:
        api_version: The kind's group and version, such as `example.com/v1`.
        kind: Its name, such as `Banner`.
        children: Every kind that the program may create, such as `apps/v1/Deployment`.
        plural: Its name in URLs and RBAC rules. By default the English plural, in lower case.
        short_names: Abbreviations for kubectl.
        scale: The replica count's path in the spec as YAML spells it, such as `workers.count`.
        reads: Every kind that the program may read with `.get()`.
        scope: With `Cluster` its resources have no namespace, and their children may be anywhere.
        binds: The ClusterRoles that its RoleBindings and ClusterRoleBindings may grant.
        columns: More columns for `kubectl get`, such as `{"Host": "status.host"}`.
        also_served: Other versions, such as `v1alpha1`. They have the same schema.
    """
    group_version = rf"{_LABEL}(\.{_LABEL})+/{_NAME}"
    _expect("api_version", api_version, group_version, "a group with a dot and a version")
    _expect("kind", kind, "[A-Z][A-Za-z0-9]{0,58}", "a CamelCase word such as WebApp")
    owner = Type(api_version, kind)
    if owner.group_kind in BUILT_IN_OWNERS:
        raise InvalidKind(f"{owner} is built in; choose another group or kind")
    if re.search(r"(^|\.)(k8s|kubernetes)\.io$", owner.group_kind.group):
        raise InvalidKind(f"the group of {api_version} is reserved; use a domain of your own")
    name = _plural(kind.lower()) if plural is None else plural
    _expect("plural", name, _NAME, "a word in lower case such as webapps")
    _expect_each("short_names", short_names, _NAME, "a word in lower case such as wa")
    child_types, read_types = _types("children", children), _types("reads", reads)
    _expect("scope", scope, "Namespaced|Cluster", "Namespaced or Cluster")
    _expect_each("binds", binds, r"[^\s/%,*]+", "the name of a ClusterRole, such as view")
    _expect_each("also_served", also_served, _NAME, "a version such as v1alpha1")
    if len({api_version.partition("/")[2], *also_served}) <= len(also_served):
        raise InvalidKind("@stack: also_served repeats a version; list each of the others once")
    if scale is not None:
        _expect("scale", scale, r"(?!spec\.)[\w-]+(\.[\w-]+)*", "a path inside the spec, like size")
    scale_path = ("spec", *scale.split(".")) if scale else None

    def define(program: Program) -> Definition:
        model, returned = _models_of(program)
        try:
            schema = spec_schema(model, scale_path)
            status = own_status(returned, scales=bool(scale))
            crd = custom_resource_definition(
                owner,
                name,
                inspect.getdoc(program) or f"A {kind}, reconciled by driftmend.",
                schema,
                status_fields(status),
                short_names=short_names,
                scale=scale_path,
                scope=scope,
                also_served=also_served,
            )
            add_columns(crd, columns or {})
        except (InvalidKind, PydanticUserError, PydanticUndefinedAnnotation) as error:
            raise InvalidKind(f"{kind}: {str(error).splitlines()[0]}") from error
        code = inspect.unwrap(program).__code__
        origin = IMPORTED[owner.group_kind] = Origin(code.co_filename, code.co_firstlineno)
        made = tuple(dict.fromkeys([*child_types, *([SECRET] if _may_generate(program) else [])]))
        its_kind = Kind(owner, made, scale_path, crd, origin, read_types, tuple(binds))
        return Definition(its_kind, program, model, schema, status)

    return define


def _expect(argument: str, value: object, pattern: str, shape: str) -> None:
    if not isinstance(value, str) or not re.fullmatch(pattern, value):
        raise InvalidKind(f"@stack: {argument} is {value!r}; it must be {shape}")


def _expect_each(argument: str, values: object, pattern: str, shape: str) -> None:
    if not isinstance(values, list | tuple):
        raise InvalidKind(f"@stack: {argument} is {values!r}; it must be a list")
    for index, value in enumerate(values):
        _expect(f"{argument}[{index}]", value, pattern, shape)


def _types(argument: str, listed: Sequence[str]) -> tuple[Type, ...]:
    _expect_each(argument, listed, _CHILD, "like v1/ConfigMap or apps/v1/Deployment")
    types = tuple(map(Type.parse, listed))
    for index, each in enumerate(types):
        if each.api_version == "core/v1":
            raise InvalidKind(f"@stack: {argument} has {each}; write v1/{each.kind}")
        if any(each.group_kind == earlier.group_kind for earlier in types[:index]):
            raise InvalidKind(f"@stack: {argument} has {each.kind} twice; list it at one version")
    return types


def _may_generate(program: Program) -> bool:
    """Its file imports `pulumi_random`, whose values are kept in a Secret."""
    imported = inspect.unwrap(program).__globals__.values()
    homes = (inspect.getmodule(v) for v in imported if type(v) in (type(inspect), type))
    return any(home and home.__name__.partition(".")[0] == "pulumi_random" for home in homes)


def _plural(word: str) -> str:
    if re.search("[^aeiou]y$", word):
        return f"{word[:-1]}ies"
    return f"{word}es" if word.endswith(("s", "x", "z", "ch", "sh")) else f"{word}s"


def _models_of(program: object) -> tuple[type[Spec], type[Spec] | None]:
    """Those of the spec and of the status."""
    deferred = (inspect.iscoroutinefunction, inspect.isgeneratorfunction)
    if not inspect.isfunction(program) or any(test(program) for test in deferred):
        raise InvalidKind("@stack must be on a plain function, without async or yield")
    try:
        signature = inspect.signature(program, eval_str=True)
    except NameError as error:
        cause = f"{error}; define the spec above it, at the top level of the file"
        raise InvalidKind(f"@stack: in the signature of {program.__name__}, {cause}") from error
    parameters, returned = list(signature.parameters.values()), signature.return_annotation
    choices = get_args(returned) if NoneType in get_args(returned) else (returned,)
    if len(parameters) == 1 and parameters[0].kind <= inspect.Parameter.POSITIONAL_OR_KEYWORD:
        annotation = parameters[0].annotation
        if get_origin(annotation) is Resource:
            (model,) = get_args(annotation)
            if _is_spec(model):
                return model, next(filter(_is_spec, choices), None)
    raise InvalidKind(
        f"@stack: {program.__name__} must take one argument, annotated as Resource[YourSpec], "
        "where YourSpec derives from driftmend.Spec"
    )


def _is_spec(annotation: object) -> bool:
    return isinstance(annotation, type) and issubclass(annotation, Spec)
