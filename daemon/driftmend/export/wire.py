"""Between plain JSON and the values of Pulumi's protocol."""

from typing import Any

from google.protobuf.json_format import MessageToDict
from google.protobuf.struct_pb2 import Struct
from pulumi.runtime import rpc

from driftmend.core.objects.identity import Json
from driftmend.core.objects.paths import Path
from driftmend.engine.worker.child import Values

UNKNOWN = rpc.UNKNOWN


def secret(value: Any) -> Json:
    return {rpc._special_sig_key: rpc._special_secret_sig, "value": value}


def is_secret(value: Any) -> bool:
    return isinstance(value, dict) and rpc.is_rpc_secret(value)


def pack(value: Json) -> Struct:
    struct = Struct()
    struct.update(value)
    return struct


def marked(struct: Struct) -> Json:
    """As JSON that still holds the markers of secrets and unknowns."""
    return dict(MessageToDict(struct))


def unpack(struct: Struct) -> Values:
    found = Values()

    def plain(value: Any, path: Path) -> Any:
        if is_secret(value):
            inner = plain(value.get("value"), path)
            if inner is not None or path in found.unknown:
                found.secret.append(path)
            return inner
        if isinstance(value, dict):
            return {name: plain(item, (*path, name)) for name, item in value.items()}
        if isinstance(value, list):
            return [plain(item, (*path, index)) for index, item in enumerate(value)]
        if value == UNKNOWN:
            found.unknown.append(path)
            return None
        whole = isinstance(value, float) and value.is_integer() and abs(value) < 2**63
        return int(value) if whole else value

    found.data = plain(marked(struct), ())
    return found
