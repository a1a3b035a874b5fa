"""The requests that concern stacks: validate manifests, and render an owner."""

from driftmend.api.errors import InvalidResource
from driftmend.core.objects.identity import Json, Key, Type
from driftmend.core.objects.paths import Path
from driftmend.core.problems import Problem, Reason
from driftmend.core.render.intent import Render
from driftmend.engine.protocol import pack_render
from driftmend.engine.worker import sdk
from driftmend.engine.worker.link import Link
from driftmend.engine.worker.loader import Stacks
from driftmend.engine.worker.monitor import Monitor
from driftmend.engine.worker.transcript import Transcript


def validate(stacks: Stacks, request: Json, link: Link, transcript: Transcript) -> object:
    def faults(manifest: Json) -> list[tuple[Path, str]]:
        definition = stacks.definitions.get(Type.of(manifest).group_kind)
        if definition is None:
            return []
        try:
            return definition.validate(manifest)
        except MemoryError:
            raise
        except BaseException as error:
            problem = stacks.blame.problem(error, definition.kind.origin, transcript.mask)
            return [((), str(problem))]

    return [faults(manifest) for manifest in request["manifests"]]


def render(stacks: Stacks, request: Json, link: Link, transcript: Transcript) -> object:
    return pack_render(_render(request["owner"], stacks, link, transcript))


def _render(owner: Json, stacks: Stacks, link: Link, transcript: Transcript) -> Render:
    key = Key.of(owner)
    definition = stacks.definitions.get(key.group_kind)
    if definition is None:
        message = f"the stack of {Type.of(owner)} no longer loads"
        return Render(problems=(Problem(Reason.RENDER_FAILED, message),))
    monitor = Monitor(key, definition.kind, stacks.blame, transcript, link.ask)
    try:
        try:
            resource = definition.resource(owner)
        except InvalidResource as invalid:
            problems = (Problem(Reason.INVALID_MANIFEST, text) for _, text in invalid.faults)
            return Render(problems=tuple(problems))
        sdk.run(lambda: definition.program(resource), monitor)
        return monitor.result()
    except MemoryError:
        raise
    except BaseException as error:
        monitor.fail(error, definition.kind.origin, withhold=sdk.raised_on_secret(error))
        return monitor.result()
