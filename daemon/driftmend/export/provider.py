"""A `kubernetes` provider that compares inputs with the snapshot, and can change nothing."""

import json
import re
import sys
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from itertools import zip_longest
from pathlib import Path
from typing import Any, NoReturn

import grpc
from google.protobuf.empty_pb2 import Empty
from pulumi.runtime.proto import plugin_pb2, provider_pb2_grpc
from pulumi.runtime.proto import provider_pb2 as pb

from driftmend.core.diff.changes import essence
from driftmend.core.objects.paths import Path as Place
from driftmend.core.plan.plan import Op
from driftmend.core.render.intent import canonical
from driftmend.export import wire
from driftmend.export.snapshot import REFUSAL, Snapshot

_LARGEST_MESSAGE = 400 << 20  # as in the engine


class Provider(provider_pb2_grpc.ResourceProviderServicer):
    def __init__(self, snapshot: Snapshot) -> None:
        self._snapshot = snapshot

    def GetPluginInfo(self, request: Any, context: Any) -> plugin_pb2.PluginInfo:
        return plugin_pb2.PluginInfo()

    def Configure(self, request: Any, context: Any) -> pb.ConfigureResponse:
        return pb.ConfigureResponse(acceptSecrets=True, supportsPreview=True)

    def Cancel(self, request: Any, context: Any) -> Empty:
        return Empty()

    def Check(self, request: pb.CheckRequest, context: Any) -> pb.CheckResponse:
        return pb.CheckResponse(inputs=request.news)

    def Diff(self, request: pb.DiffRequest, context: Any) -> pb.DiffResponse:
        record, inputs = self._snapshot.record(request.urn), wire.unpack(request.news)
        predicted = record.predict(inputs)
        if predicted.op is Op.SAME:
            return pb.DiffResponse(changes=pb.DiffResponse.DIFF_NONE, hasDetailedDiff=True)
        before = essence(record.live or record.intent or inputs)
        found = list(_differences(before, essence(predicted.after), inputs, ()))
        fields = sorted({str(path[0]) for path, _ in found})
        replace = predicted.op is Op.REPLACE
        suffix = "_REPLACE" if replace else ""
        return pb.DiffResponse(
            changes=pb.DiffResponse.DIFF_SOME,
            diffs=fields,
            replaces=(fields or ["metadata"]) if replace else [],
            deleteBeforeReplace=replace,
            hasDetailedDiff=True,
            detailedDiff={
                _property_path(path): pb.PropertyDiff(
                    kind=pb.PropertyDiff.Kind.Value(kind + suffix)
                )
                for path, kind in found
            },
        )

    def Create(self, request: pb.CreateRequest, context: Any) -> pb.CreateResponse:
        if not request.preview:
            _refuse(context)
        return pb.CreateResponse(properties=request.properties)

    def Update(self, request: pb.UpdateRequest, context: Any) -> pb.UpdateResponse:
        if not request.preview:
            _refuse(context)
        return pb.UpdateResponse(properties=request.news)

    def Delete(self, request: Any, context: Any) -> NoReturn:
        _refuse(context)

    def Read(self, request: Any, context: Any) -> NoReturn:
        _refuse(context)


def _refuse(context: Any) -> NoReturn:
    context.abort(grpc.StatusCode.FAILED_PRECONDITION, REFUSAL)
    raise AssertionError("abort raises")


def _differences(old: Any, new: Any, given: Any, path: Place) -> Iterator[tuple[Place, str]]:
    """Where `new` differs from `old`. The CLI finds each new value in the inputs, `given`."""
    if canonical(old) == canonical(new):
        return
    sides = (old, new, given)
    if all(isinstance(side, dict) for side in sides):
        for name in old | new:
            yield from _differences(old.get(name), new.get(name), given.get(name), (*path, name))
    elif all(isinstance(side, list) for side in sides) and len(new) == len(given):
        for index, (before, after, wanted) in enumerate(zip_longest(old, new, given)):
            yield from _differences(before, after, wanted, (*path, index))
    elif old is not None or given is not None:
        yield path, "ADD" if old is None else "DELETE" if given is None else "UPDATE"


def _property_path(path: Place) -> str:
    text = ""
    for part in path:
        is_word = isinstance(part, str) and re.fullmatch(r"[\w-]+", part)
        text += f".{part}" if is_word else f"[{json.dumps(part, ensure_ascii=False)}]"
    return text.removeprefix(".")


def serve(folder: Path) -> None:
    options = [("grpc.max_receive_message_length", _LARGEST_MESSAGE)]
    server = grpc.server(ThreadPoolExecutor(4), options=options)
    provider_pb2_grpc.add_ResourceProviderServicer_to_server(
        Provider(Snapshot.load(folder)), server
    )
    port = server.add_insecure_port("127.0.0.1:0")
    server.start()
    print(port, flush=True)  # The engine reads the port here, and ends this process when done.
    server.wait_for_termination()


if __name__ == "__main__":
    serve(Path(sys.argv[1]))
