"""Runs a kubeconfig's `exec` plugin by the ExecCredential protocol.

It runs in the current directory and has our stderr, so that its prompts and its errors are seen.
What it prints on stdout is a credential, and is never quoted.
"""

import asyncio
import base64
import os
import shutil
import signal
import subprocess
from contextlib import suppress
from datetime import datetime

import orjson

from driftmend import status_line
from driftmend.core.objects.identity import Json
from driftmend.kube.kubeconfig import Entry, first_document
from driftmend.kube.login.credentials import Credentials, bearer
from driftmend.source.errors import Refusal

_GROUP = "client.authentication.k8s.io"
_VERSIONS = (f"{_GROUP}/v1", f"{_GROUP}/v1beta1")
_NEVER = "0001-01-01T00:00:00Z"  # Go's zero time
_MODES = ("Never", "IfAvailable", "Always")


async def credentials(config: Entry, cluster: Entry) -> Credentials:
    command, version = config.required("command"), config.required("apiVersion")
    if version not in _VERSIONS:
        raise config.error(f"exec.apiVersion must be {' or '.join(_VERSIONS)}")
    is_interactive = _is_interactive(config)
    spec: Json = {"interactive": is_interactive}
    if config.flag("provideClusterInfo"):
        spec["cluster"] = _cluster_info(cluster)
    request = {"apiVersion": version, "kind": "ExecCredential", "spec": spec}
    env = os.environ | {item.required("name"): item.text("value") for item in config.parts("env")}
    env["KUBERNETES_EXEC_INFO"] = orjson.dumps(request).decode()
    arguments = [_program(config, command), *config.texts("args")]
    try:
        with status_line.hidden():
            code, output = await _run(arguments, env, is_interactive)
    except (OSError, ValueError) as error:
        cause = getattr(error, "strerror", None) or "its args or env cannot be passed to a program"
        raise config.error(f"cannot start the exec plugin {command}: {cause}") from None
    if code:
        raise config.error(f"the exec plugin {command} failed with exit code {code}")
    title = f"{config.title}: the answer of the exec plugin {command}"
    return _read_answer(Entry(_mapping_in(output), config.file, title), version)


def _is_interactive(config: Entry) -> bool:
    mode = config.text("interactiveMode") or "IfAvailable"
    if mode not in _MODES:
        raise config.error(f"exec.interactiveMode must be one of {', '.join(_MODES)}")
    if mode == "Always" and not os.isatty(0):
        raise config.error("exec.interactiveMode is Always, but standard input is not a terminal")
    return mode != "Never" and os.isatty(0)


def _program(config: Entry, command: str) -> str:
    """A name is found on our own PATH, whatever the plugin's `env` says."""
    if os.sep in command and os.path.exists(path := config.file.parent / command):
        return str(path)
    if os.sep not in command and (found := shutil.which(command)):
        return found
    hint = " ".join(config.text("installHint").split())
    raise config.error(f"the exec plugin {command} was not found; {hint or 'install it'}")


def _cluster_info(cluster: Entry) -> Json:
    info: Json = {name: cluster.text(name) for name in ("server", "tls-server-name", "proxy-url")}
    for name in ("insecure-skip-tls-verify", "disable-compression"):
        info[name] = cluster.flag(name)
    ca = cluster.pem("certificate-authority")
    info["certificate-authority-data"] = base64.b64encode(ca).decode()
    extensions = {e.text("name"): e.fields.get("extension") for e in cluster.parts("extensions")}
    return {k: v for k, v in info.items() if v} | {"config": extensions.get(f"{_GROUP}/exec")}


async def _run(
    arguments: list[str], env: dict[str, str], is_interactive: bool
) -> tuple[int, bytes]:
    """There is no time limit, as a person may be signing in. A cancel ends the plugin at once."""
    # In a session of its own it can be ended with its children, but could not ask on a terminal.
    is_alone = not (os.isatty(0) or os.isatty(2))
    stdin = None if is_interactive else subprocess.DEVNULL
    process = subprocess.Popen(  # noqa: ASYNC220  (asyncio's own would wait for its children)
        arguments, env=env, stdin=stdin, stdout=subprocess.PIPE, start_new_session=is_alone
    )
    try:
        output = await _read(process)
        return await asyncio.to_thread(process.wait), output
    except BaseException:
        with suppress(ProcessLookupError, PermissionError):
            (os.killpg if is_alone else os.kill)(process.pid, signal.SIGKILL)
            process.wait()
        raise


async def _read(process: subprocess.Popen[bytes]) -> bytes:
    assert process.stdout
    loop, output, is_readable = asyncio.get_running_loop(), b"", asyncio.Event()
    with process.stdout as pipe:
        os.set_blocking(pipe.fileno(), False)
        loop.add_reader(pipe.fileno(), is_readable.set)
        try:
            while (chunk := pipe.read()) != b"":  # None while there is nothing to read
                output += chunk or b""
                is_readable.clear()
                await is_readable.wait()
        finally:
            loop.remove_reader(pipe.fileno())
    return output


def _mapping_in(output: bytes) -> Json:
    with suppress(Refusal):
        if isinstance(value := first_document(output), dict):
            return value
    return {}


def _read_answer(answer: Entry, version: str) -> Credentials:
    if answer.text("apiVersion") != version or answer.text("kind") not in ("ExecCredential", ""):
        raise answer.error(f"it is not an ExecCredential of {version}")
    status = answer.part("status")
    token, expiry = status.text("token"), status.text("expirationTimestamp")
    certificate, key = status.text("clientCertificateData"), status.text("clientKeyData")
    if bool(certificate) != bool(key) or not (token or key):
        raise answer.error("it must have a token, or both a certificate and its key")
    expires = None
    if expiry not in ("", _NEVER):
        with suppress(ValueError):
            expires = datetime.fromisoformat(expiry)
        if not (expires and expires.tzinfo):
            raise answer.error("status.expirationTimestamp is not an RFC 3339 time")
    identity = f"{certificate}\n{key}".encode() if key else b""
    return Credentials(bearer(token) if token else None, identity, expires)
