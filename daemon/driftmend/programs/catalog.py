"""The programs that driftmend can fetch, and the conda-forge packages that hold them."""

import os
import platform
import re
import sys
from dataclasses import dataclass, replace

from driftmend.core.problems import DriftmendError


@dataclass(frozen=True, slots=True)
class Bundle:
    """Packages of one version whose programs must share a folder."""

    packages: tuple[str, ...]
    version: str
    programs: tuple[str, ...]
    advice: str
    """What to do where the channel has no build."""

    @property
    def name(self) -> str:
        return f"{self.packages[0]}-{self.version}"


KUBERNETES = "1.34.3"
OLDEST_KUBERNETES = "1.29.4"
"""A release of the oldest minor version that driftmend supports."""
SANDBOX_KUBERNETES = "DRIFTMEND_SANDBOX_KUBERNETES"
"""The environment variable that chooses another version for the sandbox."""

_OWN_CLUSTER = "to use a cluster of your own instead of the sandbox, see docs/getting-started.md"
_INSTALL = "install it yourself and put it on PATH"

_SERVER = Bundle(
    ("kubernetes-server",), KUBERNETES, ("kube-apiserver", "kube-controller-manager"), _OWN_CLUSTER
)
_BUNDLES = (
    Bundle(("etcd",), "3.4.16", ("etcd",), _OWN_CLUSTER),
    _SERVER,
    Bundle(("kubernetes-client",), KUBERNETES, ("kubectl",), _INSTALL),
    Bundle(("kustomize",), "5.8.1", ("kustomize",), _INSTALL),
    Bundle(("kubernetes-helm",), "4.2.0", ("helm",), _INSTALL),
    Bundle(("go-sops",), "3.13.1", ("sops",), _INSTALL),
    Bundle(("pulumi-core", "pulumi-sdk-python"), "3.125.0", ("pulumi",), _INSTALL),
)

BUNDLE_OF = {name: bundle for bundle in _BUNDLES for name in bundle.programs}


def chosen_bundle(program: str) -> Bundle | None:
    """The program's bundle in the version that the environment asks for, if it asks for one."""
    version = os.environ.get(SANDBOX_KUBERNETES)
    if not version or program not in _SERVER.programs:
        return None
    if not re.fullmatch(r"\d+\.\d+\.\d+", version, re.ASCII):
        raise DriftmendError(
            f"{SANDBOX_KUBERNETES} is {version!r}, but must be a full version "
            f"such as {OLDEST_KUBERNETES}"
        )
    advice = f"set {SANDBOX_KUBERNETES} to a version of kubernetes-server that conda-forge has"
    return replace(_SERVER, version=version, advice=advice)


def this_platform() -> str:
    """This machine, in conda's words, such as `linux-64` or `osx-arm64`."""
    system = {"darwin": "osx", "win32": "win"}.get(sys.platform, sys.platform)
    machine = platform.machine().lower()
    return f"{system}-{'64' if machine in ('x86_64', 'amd64') else machine}"


def unavailable(bundle: Bundle, platform: str) -> DriftmendError:
    return DriftmendError(
        f"no build of {' and '.join(bundle.programs)} {bundle.version} can be fetched "
        f"for {platform}; {bundle.advice}"
    )
