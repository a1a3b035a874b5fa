"""Turns a kubeconfig's user into credentials, with client-go's order of precedence."""

from dataclasses import replace
from datetime import UTC, datetime, timedelta

from driftmend.kube.kubeconfig import Context, Entry, KubeconfigError
from driftmend.kube.login import exec_plugin, oidc
from driftmend.kube.login.credentials import Credentials, bearer
from driftmend.network import basic

_TOKEN_FILE_LIFETIME = timedelta(minutes=1)
_REMOVED_PROVIDERS = {"gcp": "gke-gcloud-auth-plugin", "azure": "kubelogin"}


async def log_in(context: Context) -> Credentials:
    user = context.user
    provider = _provider(user)
    found = replace(_token(user), identity=_identity(user))
    if user.text("username") or user.text("password"):
        if found.authorization:
            raise user.error("it has both a token and a username or password; remove one")
        if user.text("username"):
            found = replace(
                found, authorization=basic(user.text("username"), user.text("password"))
            )
    if provider and not found.authorization:
        return replace(await oidc.credentials(user), identity=found.identity)
    if user.has("exec") and not (found.authorization or found.identity):
        return await exec_plugin.credentials(user.part("exec"), context.cluster)
    return found


def _provider(user: Entry) -> str | None:
    if not user.has("auth-provider"):
        return None
    if user.has("exec"):
        raise user.error("it has both an auth-provider and exec; remove one")
    name = user.part("auth-provider").required("name")
    if plugin := _REMOVED_PROVIDERS.get(name):
        raise user.error(f"kubectl has removed the auth-provider {name}; use the plugin {plugin}")
    if name != "oidc":
        raise user.error(f'the auth-provider "{name}" is unknown; use oidc, or an exec plugin')
    return name


def _token(user: Entry) -> Credentials:
    """The file wins, as it is the one that gets rotated."""
    token = user.text("token")
    if not user.text("tokenFile"):
        return Credentials(bearer(token) if token else None)
    try:
        token = user.content("tokenFile").decode(errors="replace").strip() or token
    except KubeconfigError:
        if not token:
            raise
    if not token:
        raise user.error("its token file is empty")
    return Credentials(bearer(token), expires=datetime.now(UTC) + _TOKEN_FILE_LIFETIME)


def _identity(user: Entry) -> bytes:
    if not (certificate := user.pem("client-certificate")):
        return b""
    if not (key := user.pem("client-key")):
        raise user.error("it has a client-certificate and no client-key")
    return certificate + b"\n" + key
