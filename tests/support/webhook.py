"""A real mutating admission webhook on loopback."""

import base64
import json
import ssl
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from driftmend.sandbox.flags import SERVER_CERTIFICATE, SERVER_KEY
from tests.support.access import Objects
from tests.support.cluster import Object
from tests.support.manifests import deployment, manifest
from tests.support.waiting import eventually

_KIND = "admissionregistration.k8s.io/v1/MutatingWebhookConfiguration"


@contextmanager
def mutating_deployments(here: Objects, mutate: Callable[[Object], list[Object]]) -> Iterator[None]:
    """`mutate` gives the JSON patch for each Deployment that is written in the namespace."""
    called = threading.Event()

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self) -> None:
            review = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            request = review.pop("request")
            patch = base64.b64encode(json.dumps(mutate(request["object"])).encode()).decode()
            response = {"uid": request["uid"], "allowed": True, "patchType": "JSONPatch"}
            body = json.dumps(review | {"response": response | {"patch": patch}}).encode()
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
                "caBundle": base64.b64encode(box.ca_file.read_bytes()).decode(),
            },
            "namespaceSelector": {"matchLabels": {"kubernetes.io/metadata.name": here.namespace}},
            "rules": [
                {
                    "apiGroups": ["apps"],
                    "apiVersions": ["v1"],
                    "resources": ["deployments"],
                    "operations": ["CREATE", "UPDATE"],
                }
            ],
        }

        def in_force() -> bool:
            path, probe = here.path("Deployment"), deployment("probe")
            here.cluster.request("POST", path, probe, params={"dryRun": "All"})
            return called.is_set()

        here.create(manifest(*_KIND.rsplit("/", 1), here.namespace, None, webhooks=[hook]))
        try:
            eventually(in_force)
            yield
        finally:
            here.delete(_KIND, here.namespace)
            server.shutdown()
