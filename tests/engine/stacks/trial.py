"""One kind that runs whichever program `spec.case` names. `# <- name` marks a line for a test."""

import asyncio
import base64
import contextvars
import ctypes
import logging
import os
import re
import subprocess
import sys
import time
from pathlib import Path

import pulumi
import pulumi_kubernetes as k8s
from pulumi import Output, ResourceOptions
from pydantic import field_validator

from driftmend import Resource, Spec, stack

ConfigMap = k8s.core.v1.ConfigMap
CustomResource = k8s.apiextensions.CustomResource
PASSWORD = "hunter2-hunter2"
LOG = logging.getLogger("trial")
LOG.addHandler(logging.StreamHandler())


class TrialSpec(Spec):
    case: str
    text: str = ""

    @field_validator("text")
    @classmethod
    def misbehave(cls, text: str) -> str:
        if text == "exit in validator":
            os._exit(1)  # <- validator
        if text == "bad":
            raise ValueError("it must not be bad")
        return text


@stack(
    "test.example/v1",
    "Trial",
    children=[
        "v1/ConfigMap",
        "v1/Secret",
        "v1/Service",
        "apps/v1/Deployment",
        "test.example/v1/AllowList",
    ],
)
def trial(owner: Resource[TrialSpec]) -> None:
    globals()[owner.spec.case](owner.spec.text)


def service(name="web", **options):
    ports = [{"port": 80, "target_port": "http"}]
    spec = {"ports": ports, "selector": {"app_name": "web"}}
    return k8s.core.v1.Service(name, spec=spec, opts=ResourceOptions(**options))  # <- service


def allow_list(name="list", **more):
    return CustomResource(name, "test.example/v1", "AllowList", **more)  # <- allow_list


class Group(pulumi.ComponentResource):
    def __init__(self, name, **options):
        super().__init__("a:b:Group", name, {"size": 1}, ResourceOptions(**options))  # <- Group
        self.member = ConfigMap(f"{name}-member", opts=ResourceOptions(parent=self))
        self.register_outputs({"uid": self.member.metadata.uid})


def evaluate(text):
    eval(text)  # <- evaluate


def plain(text):
    ConfigMap("b", data={"text": text})  # <- plain
    ConfigMap("ignored", metadata=k8s.meta.v1.ObjectMetaArgs(name="a"))


def late_input(text):
    async def later():
        await asyncio.sleep(0.01)
        return "late"

    ConfigMap("first", data={"text": later()})
    ConfigMap("second")


def numbers(text):
    spec = {"big": 2**63 - 1, "whole": 2.0, "half": 0.5, "on": True, "no": None, "l": [1, None, 2]}
    allow_list(spec=spec)


def given_outputs(text):
    web, other = service(), allow_list(spec={"size": 3})
    data = {
        "address": Output.concat(web.metadata.name, ".", web.metadata.namespace),
        "port": web.spec.ports[0].port.apply(str),
        "selector": Output.json_dumps(web.spec.selector),
        "all": Output.all(other.metadata["name"], other.spec["size"]).apply(repr),
        "id": web.id,
    }
    ConfigMap("reader", data=data)


def cluster_ip(text):
    web = service()
    ConfigMap("reader", data={"ip": web.spec.cluster_ip, "fixed": "yes"})
    pulumi.export("ip", web.spec.cluster_ip)
    pulumi.export("nested", {"name": web.metadata.name, "ips": [web.spec.cluster_ip]})


def whole_spec(text):
    summary = service().spec.apply(
        lambda s: f"{s.cluster_ip} {s.ports[0].port} {s.ports[0].protocol}"
    )
    ConfigMap("reader", data={"summary": summary})


def status(text):
    web = k8s.apps.v1.Deployment("web", spec={"replicas": 1})
    ConfigMap("reader", data={"ready": web.status.ready_replicas.apply(str)})


def made_in_apply(text):
    service().spec.cluster_ip.apply(lambda ip: ConfigMap("later", data={"ip": ip}))


def unknown_name(text):
    named = ConfigMap("named", metadata={"name": service().metadata.uid})
    ConfigMap("after", opts=ResourceOptions(depends_on=[named]))


def secrets(text):
    login = k8s.core.v1.Secret("login", string_data={"password": PASSWORD})
    url = login.string_data["password"].apply(lambda password: f"db://{password}")
    ConfigMap("reader", data={"url": url, "open": "yes"})
    pulumi.export("url", url)
    pulumi.export("both", {"open": 1, "token": Output.secret("token")})


def live_secret(text):
    ConfigMap("reader", data={"token": k8s.core.v1.Secret("login").data["token"]})


def components(text):
    first = service()
    group = Group("group", depends_on=[first], protect=True)
    Group("kept", retain_on_delete=True)
    ConfigMap("last", opts=ResourceOptions(depends_on=group))


def options(text):
    ignore = ResourceOptions(ignore_changes=["binary_data", 'data["a.b"]'])
    ConfigMap("ignoring", metadata={"annotations": {"driftmend.dev/ignore": "data.x"}}, opts=ignore)
    service("protected", protect=True)
    service("retained", retain_on_delete=True)
    service("neither", protect=False, delete_before_replace=False)


def talks(text):
    secret = Output.secret(PASSWORD)
    print('{"result": "[bold]printed"}')
    LOG.warning("through logging")
    secret.apply(lambda value: print("it is", value))
    pulumi.log.warn("warned", ConfigMap("a"))


def caught(text):
    try:
        k8s.Provider("other")
    except Exception:
        ConfigMap("instead")


def raises(text):
    ConfigMap("a")
    raise ValueError(f"no good:\n{object()}")  # <- raises


def raises_in_apply(text):
    Output.from_input(0).apply(lambda zero: 1 / zero)  # <- raises_in_apply


def raises_on_secret(text):
    Output.secret(PASSWORD).apply(lambda value: int(value[::-1]))  # <- raises_on_secret


def quotes_secret(text):
    k8s.core.v1.Secret("login", data={"password": base64.b64encode(PASSWORD.encode()).decode()})
    raise ValueError(f"{PASSWORD} is weak")  # <- quotes_secret


def bad_input(text):
    ConfigMap("a", data={"text": object()})  # <- bad_input


def formats_output(text):
    name = service().metadata.name
    ConfigMap("a", data={"text": f"http://{name}"})  # <- formats_output


def logs_error(text):
    pulumi.log.error("not today")  # <- logs_error


def exits(text):
    sys.exit(3)  # <- exits


def exits_in_apply(text):
    Output.from_input(0).apply(lambda code: sys.exit(code))  # <- exits_in_apply


def exits_hard(text):
    os._exit(0)  # <- exits_hard


def segfaults(text):
    ctypes.string_at(0)  # <- segfaults


def recurses(text):
    recurses(text)  # <- recurses


def eats_memory(text):
    hoard = []
    while True:  # <- eats_memory
        hoard.append(str(len(hoard)) * 100)


def loops(text):
    count = 0
    while True:  # <- loops
        try:
            count += 1
            time.sleep(0.001)
        except BaseException:
            count -= 1


def backtracks(text):
    re.match("(a+)+$", "a" * 99 + "b")  # <- backtracks


def waits_for(text):
    """Says that it has begun, then blocks until the test makes the file `go`."""
    Path(text, str(os.getpid())).touch()
    while not Path(text, "go").exists():
        time.sleep(0.02)


def hangs_in_program(text):
    program = subprocess.Popen(["sleep", "100"])
    os.write(1, f"pids {os.getppid()} {os.getpid()} {program.pid} end".encode())
    program.wait()


def dies_once(text):
    if not Path(text).exists():
        Path(text).touch()
        os._exit(1)


def introspects(text):
    pulumi.export("pid", os.getpid())
    pulumi.export("fork_server", os.getppid())
    pulumi.export("path", sys.path)
    pulumi.export("hash", str(hash("driftmend")))


LEFT = contextvars.ContextVar("left", default="nothing")
HOARD = []


def leaves_things(text):
    async def straggle():
        await asyncio.sleep(0.005)
        ConfigMap("straggler")

    pulumi.export("found", LEFT.get())
    LEFT.set("something")
    HOARD.append(asyncio.ensure_future(straggle()))


def leaks(text):
    HOARD.append(b"x" * (80 << 20))
    introspects(text)
