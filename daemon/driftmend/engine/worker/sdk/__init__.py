"""Every use of Pulumi's internals, but for `postponed.py`, which must run before Pulumi's import.

`tests/engine/test_sdk_contract.py` holds each one to account.

Programs run on the real SDK: its resources, options, outputs and `run_in_stack`. The
monitor is attached where the SDK would start to build a gRPC request, since protobuf rounds large
integers, cannot tell which outputs were read, and costs more than the rest of a render.
"""

from driftmend.engine.worker.sdk.running import install, run
from driftmend.engine.worker.sdk.secrecy import raised_on_secret
from driftmend.engine.worker.sdk.warming import warm

__all__ = ["install", "raised_on_secret", "run", "warm"]
