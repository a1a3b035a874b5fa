"""Resolves the status that a program returns, and the conditions that it sets."""

from collections.abc import Mapping
from typing import Any

from pulumi import Output
from pydantic_core import to_jsonable_python

from driftmend.api.resource import Spec
from driftmend.core.objects.identity import Json
from driftmend.core.objects.paths import Path
from driftmend.core.problems import DriftmendError
from driftmend.engine.worker.child import Values
from driftmend.engine.worker.sdk.outputs import LazyOutput, awaited_in
from driftmend.engine.worker.sdk.tree import current


def report_status(status: Any, schema: Json) -> None:
    program = current()

    async def report() -> None:
        program.monitor.reported.set_status(
            await _resolved({} if status is None else status), schema
        )

    program.start(report(), program.monitor.placement.kind.origin)


def report_condition(name: str, given: Json, gates_ready: bool) -> None:
    program = current()
    reported = program.monitor.reported
    if name in reported.conditions:
        raise DriftmendError(f"the condition {name} is set twice")
    reported.conditions[name] = None

    async def report() -> None:
        reported.set_condition(name, await _resolved(given), gates_ready)

    program.start(report(), program.monitor.here())


async def _resolved(value: Any) -> Values:
    found = Values()
    found.data = await _plain(value, (), found)
    return found


async def _plain(value: Any, path: Path, found: Values) -> Any:
    if isinstance(value, Output):
        return await _of_output(value, path, found)
    if isinstance(value, Spec):
        names = type(value).model_fields
        value = {its.alias or name: getattr(value, name, None) for name, its in names.items()}
    if isinstance(value, Mapping):
        fields = {str(k): await _plain(item, (*path, str(k)), found) for k, item in value.items()}
        return {name: item for name, item in fields.items() if item is not None}
    if isinstance(value, list | tuple):
        return [await _plain(item, (*path, index), found) for index, item in enumerate(value)]
    plain = to_jsonable_python(value)
    # The order of a set's items must not cause a write.
    return sorted(plain, key=str) if isinstance(value, set | frozenset) else plain


async def _of_output(output: Output[Any], path: Path, found: Values) -> Any:
    if isinstance(output, LazyOutput):  # no callback waits for it here, so no child may follow
        value, known, secret, awaits = await output._answer()
    else:
        data = await output._data
        value, known, secret = data.value, data.is_known, data.is_secret
        awaits = awaited_in(data.resources)
    found.awaits |= awaits
    if not known:
        found.unknown.append(path)
    elif secret and value is not None:
        found.secret.append(path)
    return await _plain(value, path, found)
