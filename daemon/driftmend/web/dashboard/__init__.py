"""The read-only dashboard: a static page that polls two JSON documents."""

from importlib.resources import files

from aiohttp import web

from driftmend.kube.cluster import Cluster
from driftmend.web.dashboard.api import Api
from driftmend.web.dashboard.guard import Guard, Handler, read_token

__all__ = ["mount", "read_token"]

_TYPES = {"html": "text/html", "css": "text/css", "js": "text/javascript", "svg": "image/svg+xml"}


def mount(
    app: web.Application,
    target_cluster: Cluster,
    *,
    host: str,
    token: str | None,
    namespace: str | None = None,
) -> None:
    """Adds the dashboard to an app that listens on `host`. Its other routes stay unguarded.

    The cluster is read only while somebody looks, and its cache is never touched.
    """
    guard, api = Guard(host, token), Api(target_cluster, namespace)
    routes: dict[str, Handler] = {"/api/owners": api.overview, "/api/owner": api.owner}
    for file in files(__name__).joinpath("static").iterdir():
        if content_type := _TYPES.get(file.name.rpartition(".")[2]):
            path = "/" if file.name == "index.html" else f"/static/{file.name}"
            routes[path] = _constant(file.read_bytes(), content_type)
    app.add_routes(web.get(path, guard.around(handler)) for path, handler in routes.items())
    app.on_cleanup.append(lambda _: api.close())


def _constant(body: bytes, content_type: str) -> Handler:
    async def serve(_: web.Request) -> web.Response:
        return web.Response(body=body, content_type=content_type, charset="utf-8")

    return serve
