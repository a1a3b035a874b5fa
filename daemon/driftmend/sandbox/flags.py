"""How each program of the control plane is started. Paths are relative to the sandbox's folder."""

# Sockets in the private folder keep other users out of etcd. etcd 3.4 wants the form host:port,
# and takes it as a relative file name, which also avoids the length limit on a socket's path.
ETCD_SOCKET = "etcd:0"
ETCD_DATA = "etcd-data"
_PEER_SOCKET = "etcd-peer:0"
SOCKETS = (ETCD_SOCKET, _PEER_SOCKET)

CA_CERTIFICATE = "ca.crt"
SERVER_CERTIFICATE = "server.crt"
SERVER_KEY = "server.key"
SIGNING_KEY = "service-accounts.key"
TOKENS = "tokens.csv"
AUDIT_POLICY = "audit-policy.json"
AUDIT_LOG = "audit.log"

_CONTROLLERS = (
    "clusterrole-aggregation",
    "cronjob",
    "daemonset",
    "deployment",
    "endpoint",
    "ephemeral-volume",
    "garbagecollector",
    "job",
    "namespace",
    "persistentvolume-binder",
    "pv-protection",
    "pvc-protection",
    "replicaset",
    "resourcequota",
    "serviceaccount",
    "statefulset",
    "ttl-after-finished",
)


def etcd() -> list[str]:
    return [
        "--name=sandbox",
        f"--data-dir={ETCD_DATA}",
        f"--listen-client-urls=unix://{ETCD_SOCKET}",
        f"--advertise-client-urls=unix://{ETCD_SOCKET}",
        f"--listen-peer-urls=unix://{_PEER_SOCKET}",
        f"--initial-advertise-peer-urls=unix://{_PEER_SOCKET}",
        f"--initial-cluster=sandbox=unix://{_PEER_SOCKET}",
        "--enable-grpc-gateway=false",
        "--unsafe-no-fsync",
        # A lone member still waits for an election before it serves.
        "--heartbeat-interval=20",
        "--election-timeout=100",
    ]


def apiserver(port: int, *, audit: bool) -> list[str]:
    auditing = [
        f"--audit-policy-file={AUDIT_POLICY}",
        f"--audit-log-path={AUDIT_LOG}",
        "--audit-log-mode=blocking",
        "--audit-log-maxsize=100000",  # Megabytes. A rotation would hide requests from a reader.
    ]
    return [
        f"--etcd-servers=unix://{ETCD_SOCKET}",
        "--bind-address=127.0.0.1",
        "--advertise-address=127.0.0.1",
        f"--secure-port={port}",
        "--permit-port-sharing",
        "--endpoint-reconciler-type=none",
        f"--tls-cert-file={SERVER_CERTIFICATE}",
        f"--tls-private-key-file={SERVER_KEY}",
        f"--client-ca-file={CA_CERTIFICATE}",
        f"--token-auth-file={TOKENS}",
        "--anonymous-auth=false",
        "--authorization-mode=RBAC",
        "--service-account-issuer=https://kubernetes.default.svc",
        f"--service-account-key-file={SIGNING_KEY}",
        f"--service-account-signing-key-file={SIGNING_KEY}",
        "--service-cluster-ip-range=10.96.0.0/16",
        "--allow-privileged",
        "--profiling=false",
        *(auditing if audit else []),
    ]


def controller_manager(kubeconfig: str) -> list[str]:
    return [
        f"--kubeconfig={kubeconfig}",
        "--secure-port=0",
        "--leader-elect=false",
        f"--controllers={','.join(_CONTROLLERS)}",
        "--pvclaimbinder-sync-period=2s",  # It retries a conflict only this often.
        "--kube-api-qps=1000",
        "--kube-api-burst=2000",
    ]
