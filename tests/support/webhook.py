"""Real admission webhooks on loopback."""

import base64
import json
import ssl
import threading
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from driftmend.sandbox.flags import SERVER_CERTIFICATE, SERVER_KEY
from tests.support.access import Objects
from tests.support.cluster import Object
from tests.support.manifests import deployment, manifest
from tests.support.waiting import eventually

_KIND = "admissionregistration.k8s.io/v1/MutatingWebhookConfiguration"
_DRY_RUN = {"dryRun": "All"}


def ca_bundle(here: Objects) -> str:
    return base64.b64encode(here.cluster.sandbox.ca_file.read_bytes()).decode()


def mutating_deployments(
    here: Objects, mutate: Callable[[Object], list[Object]]
) -> AbstractContextManager[None]:
    """`mutate` gives the JSON patch for each Deployment that is written in the namespace."""

    def answer(body: Object) -> Object:
        patch = base64.b64encode(json.dumps(mutate(body)).encode()).decode()
        return {"allowed": True, "patchType": "JSONPatch", "patch": patch}

    def probe() -> None:
        here.cluster.request("POST", here.path("Deployment"), deployment("probe"), params=_DRY_RUN)

    rule = {"apiGroups": ["apps"], "resources": ["deployments"], "operations": ["CREATE", "UPDATE"]}
    return _webhook(here, rule, answer, probe)


def refusing_updates(
    here: Objects, kind: str, name: str, code: int
) -> AbstractContextManager[None]:
    """Denies updates of a core kind in the server's own words. The object `name` must exist."""
    cause = {"reason": "FieldValueInvalid", "field": "data", "message": "field is immutable"}
    status = {
        "code": code,
        "reason": "Invalid",
        "message": f'{kind} "{name}" is invalid: data: field is immutable',
        "details": {"kind": kind, "name": name, "causes": [cause]},
    }

    def probe() -> None:
        here.cluster.request("PATCH", here.path(kind, name), {}, params=_DRY_RUN)

    rule = {"apiGroups": [""], "resources": [f"{kind.lower()}s"], "operations": ["UPDATE"]}
    return _webhook(here, rule, lambda _: {"allowed": False, "status": status}, probe)


def refusing(
    here: Objects, rule: Object, expression: str, message: str
) -> AbstractContextManager[None]:
    """Denies where the CEL expression holds. The caller must wait for the server to enforce it."""
    status = {"code": 422, "reason": "Invalid", "message": message}
    conditions = [{"name": "refused", "expression": expression}]
    return _webhook(here, rule, lambda _: {"allowed": False, "status": status}, None, conditions)


@contextmanager
def _webhook(
    here: Objects,
    rule: Object,
    answer: Callable[[Object], Object],
    probe: Callable[[], None] | None,
    conditions: list[Object] | None = None,
) -> Iterator[None]:
    """`probe` sends a request that the rule matches, to tell when the webhook is in force."""
    called = threading.Event()

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self) -> None:
            review = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            request = review.pop("request")
            response = {"uid": request["uid"]} | answer(request["object"])
            body = json.dumps(review | {"response": response}).encode()
            called.set()
            self.send_response(200)
            self.send_header("Content-Type", "application/json")
            self.send_header("Content-Length", str(len(body)))
            self.end_headers()
            self.wfile.write(body)

        def log_message(self, *_: object) -> None:
            pass

    box = here.cluster.sandbox
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(box.folder / SERVER_CERTIFICATE, box.folder / SERVER_KEY)
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.socket = tls.wrap_socket(server.socket, server_side=True)
        threading.Thread(target=server.serve_forever, args=[0.05], daemon=True).start()
        hook = {
            "name": "mutate.example.com",
            "admissionReviewVersions": ["v1"],
            "sideEffects": "None",
            "clientConfig": {
                "url": f"https://127.0.0.1:{server.server_port}/",
                "caBundle": ca_bundle(here),
            },
            "namespaceSelector": {"matchLabels": {"kubernetes.io/metadata.name": here.namespace}},
            "rules": [rule | {"apiVersions": ["v1"]}],
            "matchConditions": conditions,
        }

        def in_force() -> bool:
            probe()
            return called.is_set()

        here.create(manifest(*_KIND.rsplit("/", 1), here.namespace, None, webhooks=[hook]))
        try:
            if probe:
                eventually(in_force)
            yield
        finally:
            here.delete(_KIND, here.namespace)
            server.shutdown()
