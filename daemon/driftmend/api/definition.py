"""`@stack`: makes a kind of a function and the type of its spec."""

import inspect
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, get_args, get_origin

from pydantic import PydanticUndefinedAnnotation, PydanticUserError

from driftmend.api.admission import FREE_FORM
from driftmend.api.errors import Fault, InvalidKind, InvalidResource
from driftmend.api.resource import Resource, Spec
from driftmend.api.structural import spec_schema
from driftmend.api.validation import read_resource
from driftmend.core.objects.identity import BUILT_IN_OWNERS, GroupKind, Json, Type
from driftmend.core.problems import Origin
from driftmend.core.render.kind import Kind
from driftmend.core.status.schema import custom_resource_definition, typed

Program = Callable[[Resource[Any]], None]

IMPORTED: dict[GroupKind, Origin] = {}
"""Where each kind that this process has imported is defined, for `driftmend.render`."""

_OUTPUTS = {"outputs": typed("object", "What the stack exports.") | {FREE_FORM: True}}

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

    def resource(self, manifest: Json) -> Resource[Any]:
        """What the program is given for a manifest. Raises InvalidResource."""
        return read_resource(manifest, self.schema, self.model)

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
) -> Callable[[Program], Definition]:
    """Declares a kind whose children the decorated Pulumi program creates.

    The function takes one `Resource[YourSpec]`, and its docstring describes the kind.

    Args:
        api_version: The kind's group and version, such as `example.com/v1`.
        kind: Its name, such as `Banner`.
        children: Every kind that the program may create, such as `apps/v1/Deployment`.
        plural: Its name in URLs and RBAC rules. By default the English plural, in lower case.
        short_names: Abbreviations for kubectl.
        scale: The replica count's path in the spec as YAML spells it, such as `workers.count`.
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
    _expect_each("children", children, _CHILD, "like v1/ConfigMap or apps/v1/Deployment")
    child_types = _child_types(children)
    if scale is not None:
        _expect("scale", scale, r"(?!spec\.)[\w-]+(\.[\w-]+)*", "a path inside the spec, like size")
    scale_path = ("spec", *scale.split(".")) if scale else None

    def define(program: Program) -> Definition:
        model = _spec_of(program)
        try:
            schema = spec_schema(model, scale_path)
        except (InvalidKind, PydanticUserError, PydanticUndefinedAnnotation) as error:
            raise InvalidKind(f"{kind}: {str(error).splitlines()[0]}") from error
        description = inspect.getdoc(program) or f"A {kind}, reconciled by driftmend."
        crd = custom_resource_definition(
            owner, name, description, schema, _OUTPUTS, short_names=short_names, scale=scale_path
        )
        code = inspect.unwrap(program).__code__
        origin = Origin(code.co_filename, code.co_firstlineno)
        IMPORTED[owner.group_kind] = origin
        return Definition(Kind(owner, child_types, scale_path, crd, origin), program, model, schema)

    return define


def _expect(argument: str, value: object, pattern: str, shape: str) -> None:
    if not isinstance(value, str) or not re.fullmatch(pattern, value):
        raise InvalidKind(f"@stack: {argument} is {value!r}; it must be {shape}")


def _expect_each(argument: str, values: object, pattern: str, shape: str) -> None:
    if not isinstance(values, list | tuple):
        raise InvalidKind(f"@stack: {argument} is {values!r}; it must be a list")
    for index, value in enumerate(values):
        _expect(f"{argument}[{index}]", value, pattern, shape)


def _child_types(children: Sequence[str]) -> tuple[Type, ...]:
    types = tuple(Type.parse(child) for child in children)
    for index, child in enumerate(types):
        if child.api_version == "core/v1":
            raise InvalidKind(f"@stack: children has {child}; write v1/{child.kind}")
        if any(child.group_kind == earlier.group_kind for earlier in types[:index]):
            raise InvalidKind(f"@stack: children has {child.kind} twice; list it at one version")
    return types


def _plural(word: str) -> str:
    if re.search("[^aeiou]y$", word):
        return f"{word[:-1]}ies"
    return f"{word}es" if word.endswith(("s", "x", "z", "ch", "sh")) else f"{word}s"


def _spec_of(program: object) -> type[Spec]:
    deferred = (inspect.iscoroutinefunction, inspect.isgeneratorfunction)
    if not inspect.isfunction(program) or any(test(program) for test in deferred):
        raise InvalidKind("@stack must be on a plain function, without async or yield")
    try:
        parameters = list(inspect.signature(program, eval_str=True).parameters.values())
    except NameError as error:
        cause = f"{error}; define the spec above it, at the top level of the file"
        raise InvalidKind(f"@stack: in the signature of {program.__name__}, {cause}") from error
    if len(parameters) == 1 and parameters[0].kind <= inspect.Parameter.POSITIONAL_OR_KEYWORD:
        annotation = parameters[0].annotation
        if get_origin(annotation) is Resource:
            (model,) = get_args(annotation)
            if isinstance(model, type) and issubclass(model, Spec):
                return model
    raise InvalidKind(
        f"@stack: {program.__name__} must take one argument, annotated as Resource[YourSpec], "
        "where YourSpec derives from driftmend.Spec"
    )
