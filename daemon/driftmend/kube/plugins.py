"""Asks a kubeconfig's `exec` plugin or `auth-provider` for credentials, by the official client."""

import logging
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path

from driftmend.kube.errors import ClusterError
from driftmend.kube.kubeconfig import Context


@dataclass(frozen=True, slots=True, repr=False)
class Login:
    authorization: str | None = None
    certificate: bytes | None = None
    key: bytes | None = None
    expires: datetime | None = None


def log_in(context: Context, token: str | None) -> Login:
    """The user's own `token` ranks after an auth-provider, and before an exec plugin."""
    fields = context.user.fields
    user = {name: fields[name] for name in ("auth-provider", "exec") if name in fields}
    if "auth-provider" not in user and (token or "exec" not in user):
        return Login(f"Bearer {token}" if token else None)
    # The package is slow to import, and large.
    from kubernetes.client import Configuration
    from kubernetes.config.kube_config import KubeConfigLoader

    config = {
        "contexts": [{"name": "only", "context": {"cluster": "only", "user": "only"}}],
        "clusters": [{"name": "only", "cluster": context.cluster.fields}],
        "users": [{"name": "only", "user": user | {"token": token}}],
    }
    loader = KubeConfigLoader(config, "only", config_base_path=str(context.cluster.folder))
    settings = Configuration()
    with _Failures() as failures:
        loader.load_and_set(settings)
    if failures:
        raise ClusterError(f"its credential plugin failed: {failures[0]}")
    given = settings.api_key.get("BearerToken") or settings.api_key.get("authorization")
    files = settings.cert_file, settings.key_file
    certificate, key = (Path(file).read_bytes() if file else None for file in files)
    return Login(given and given.strip(), certificate, key, getattr(loader, "expiry", None))


class _Failures(logging.Handler):
    """The loader only logs a failed exec plugin, and would go on as an anonymous user."""

    def __enter__(self) -> list[str]:
        self._messages: list[str] = []
        logging.getLogger().addHandler(self)
        return self._messages

    def __exit__(self, *_: object) -> None:
        logging.getLogger().removeHandler(self)

    def emit(self, record: logging.LogRecord) -> None:
        if record.module == "kube_config" and record.levelno >= logging.ERROR:
            self._messages.append(record.getMessage())
