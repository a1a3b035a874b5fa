"""Between plain JSON and the values of Pulumi's protocol."""

from typing import Any

from google.protobuf.json_format import MessageToDict
from google.protobuf.struct_pb2 import Struct
from pulumi.runtime import rpc

from driftmend.core.objects.identity import Json

UNKNOWN = rpc.UNKNOWN


def secret(value: Any) -> Json:
    return {rpc._special_sig_key: rpc._special_secret_sig, "value": value}


def is_secret(value: Any) -> bool:
    return isinstance(value, dict) and rpc.is_rpc_secret(value)


def pack(value: Json) -> Struct:
    struct = Struct()
    struct.update(value)
    return struct


def unpack(struct: Struct) -> Json:
    """Without the markers of secrets, and with null for what is unknown."""
    return dict(_plain(MessageToDict(struct)))


def _plain(value: Any) -> Any:
    if is_secret(value):
        return _plain(value.get("value"))
    if isinstance(value, dict):
        return {name: _plain(item) for name, item in value.items()}
    if isinstance(value, list):
        return list(map(_plain, value))
    whole = isinstance(value, float) and value.is_integer() and abs(value) < 2**63
    return int(value) if whole else None if value == UNKNOWN else value
