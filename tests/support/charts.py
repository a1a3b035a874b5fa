"""Charts of the tests' own, the Chart resource, and the real helm."""

import asyncio
import base64
import functools
import gzip
import io
import os
import subprocess
import tarfile
import tempfile
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import yaml

from driftmend.programs.fetch import program
from tests.support.access import SYSTEM, Objects
from tests.support.controlling import reconcile_once
from tests.support.manifests import Object, manifest
from tests.support.repo import Content, as_bytes
from tests.support.tools import conda_package

Files = dict[str, Content]

SETTINGS = """\
apiVersion: v1
kind: ConfigMap
metadata:
  name: settings
data:
  key: {{ .Values.key | default "default" | quote }}
  version: {{ .Chart.Version | quote }}
  values: {{ toJson .Values | quote }}
"""
PASSWORD = """\
{{- $live := lookup "v1" "Secret" .Release.Namespace "password" }}
apiVersion: v1
kind: Secret
metadata:
  name: password
data:
  password: {{ dig "data" "password" (randAlphaNum 24 | b64enc) $live }}
"""
RANDOM_PASSWORD = PASSWORD.replace('"password" }}', '"never" }}', 1)
"""It is another with each render."""
WEB = """\
apiVersion: apps/v1
kind: Deployment
metadata:
  name: web
spec:
  selector:
    matchLabels: {app: web}
  template:
    metadata:
      labels: {app: web}
      annotations:
        checksum: {{ include (print .Template.BasePath "/password.yaml") . | sha256sum }}
    spec:
      containers:
        - name: main
          image: registry.example/web:{{ .Values.tag | default .Chart.Version }}
"""
"""It needs PASSWORD as password.yaml."""


def chart_files(
    version: str = "1.0.0", more: Files | None = None, name: str = "app", **templates: Content
) -> Files:
    """Each keyword is a template, and SETTINGS is always one. `more` has files by their paths."""
    about = {"apiVersion": "v2", "name": name, "version": version}
    listed = {"settings": SETTINGS} | templates
    named = {f"templates/{key}.yaml": text for key, text in listed.items() if text is not None}
    return {"Chart.yaml": about} | named | (more or {})


def depending(files: Files, *dependencies: Object) -> Files:
    return files | {"Chart.yaml": files["Chart.yaml"] | {"dependencies": list(dependencies)}}


def within(folder: str, files: Files) -> Files:
    return {f"{folder}/{path}": content for path, content in files.items()}


def helm_hook(base: Object, events: str, **more: str) -> Object:
    """`delete_policy="hook-failed"` sets `helm.sh/hook-delete-policy`."""
    named = {f"helm.sh/hook-{name.replace('_', '-')}": value for name, value in more.items()}
    return base | {"metadata": base["metadata"] | {"annotations": {"helm.sh/hook": events} | named}}


def archive(files: Files, *more: tarfile.TarInfo) -> bytes:
    """`more` are entries without content, such as links."""
    buffer = io.BytesIO()
    with tarfile.open(fileobj=buffer, mode="w") as tar:
        for path, content in within(files["Chart.yaml"]["name"], files).items():
            member = tarfile.TarInfo(path)
            member.size = len(data := as_bytes(content))
            tar.addfile(member, io.BytesIO(data))
        for member in more:
            tar.addfile(member)
    return gzip.compress(buffer.getvalue(), compresslevel=1, mtime=0)


def chart(name: str, namespace: str | None = SYSTEM, **spec: Any) -> Object:
    return manifest("driftmend.dev/v1alpha1", "Chart", name, namespace, spec=spec)


@functools.cache
def helm_path(major: int = 4) -> Path:
    if major == 3:
        return conda_package("kubernetes-helm=3") / "bin" / "helm"
    return asyncio.run(program("helm", pinned=True))


def helm(*args: str | Path, kubeconfig: Path | None = None, major: int = 4) -> str:
    with tempfile.TemporaryDirectory() as home:
        env = {"HOME": home, "PATH": os.defpath, "KUBECONFIG": str(kubeconfig or os.devnull)}
        command = [helm_path(major), *args]
        done = subprocess.run(command, env=env, capture_output=True, text=True, timeout=180)
    assert done.returncode == 0, done.stderr
    return done.stdout


class Installed:
    """A Chart that has the name of the namespace that it is installed in."""

    def __init__(self, here: Objects, namespace: str = SYSTEM) -> None:
        self.name = here.namespace
        self.beside = Objects(here.cluster, namespace)

    def manifest(self, **spec: Any) -> Object:
        return chart(self.name, self.beside.namespace, **{"targetNamespace": self.name} | spec)

    def create(self, **spec: Any) -> None:
        self.beside.create(self.manifest(**spec))

    def configure(self, **spec: Any) -> None:
        self.beside.patch("Chart", self.name, {"spec": spec})

    def delete(self) -> None:
        self.beside.delete("Chart", self.name)

    @property
    def live(self) -> Object:
        return self.beside.get("Chart", self.name)

    @property
    def status(self) -> Object:
        return self.live.get("status", {})

    def until(self, type_: str = "Ready", status: str = "True", reason: str = "") -> Object:
        return self.beside.until("Chart", self.name, type_, status, reason)

    def fails(self, reason: str) -> str:
        """The message with which `Synced` turns False for this reason."""
        return self.until("Synced", "False", reason)["message"]

    def fetch_now(self) -> dict[str, Object]:
        return reconcile_once(self.beside, "Chart", self.name)


def values_in(here: Objects) -> Object:
    """What SETTINGS was rendered with."""
    return yaml.safe_load(here.get("ConfigMap", "settings")["data"]["values"])


def version_in(here: Objects) -> str | None:
    found = here.find("ConfigMap", "settings")
    return found and found["data"]["version"]


def secret_data(here: Objects, name: str = "password") -> Mapping[str, bytes]:
    return {key: base64.b64decode(text) for key, text in here.get("Secret", name)["data"].items()}
