import hashlib
from datetime import datetime
from typing import Any

import pulumi_kubernetes as k8s
from pulumi import Output, ResourceOptions
from pulumi_random import RandomPassword

from driftmend import Resource, Spec, condition, stack

# The headless Service has no address until a server runs, and until then nothing needs migrating.
MIGRATE = 'getent hosts "$0" || exit 0; psql -U postgres -h "$0" -c "$1"'
BACK_UP = 'pg_dumpall -U postgres -h "$0" -f "/backups/$(date +%F).sql"'


class PostgresSpec(Spec):
    config: str  # a ConfigMap of server settings
    image: str = "postgres:17"
    migration: str = "SELECT 1"  # runs on the old server, before a new image is rolled out
    storage: str = "1Gi"
    backup_schedule: str = "0 3 * * *"


class PostgresStatus(Spec):
    host: str | None = None
    last_backup: datetime | None = None


def flags(settings: dict[str, str] | None) -> list[str]:
    return ["postgres", *(f"--{name}={value}" for name, value in sorted((settings or {}).items()))]


@stack(
    "db.example.com/v1",
    "Postgres",
    children=[
        *("v1/Secret", "v1/Service", "v1/PersistentVolumeClaim"),
        *("apps/v1/StatefulSet", "batch/v1/Job", "batch/v1/CronJob"),
    ],
    reads=["v1/ConfigMap"],
    columns={"Host": "status.host", "Backed-Up": "status.lastBackup"},
)
def postgres(db: Resource[PostgresSpec]) -> PostgresStatus:
    """A PostgreSQL server with nightly backups."""
    name, spec, labels = db.name, db.spec, {"db.example.com/postgres": db.name}

    # The volumes outlast the resource, so the password must too.
    password = RandomPassword("admin", length=24, opts=ResourceOptions(protect=True)).result
    login = {"PGPASSWORD": password, "POSTGRES_PASSWORD": password}
    secret = k8s.core.v1.Secret(name, string_data=login)

    def pod(args: Any, volume: str = "", **more: Any) -> dict[str, Any]:
        env = [{"secret_ref": {"name": secret.metadata.name}}]
        main = {"name": "postgres", "image": spec.image, "args": args, "env_from": env}
        main["env"] = [{"name": "PGDATA", "value": "/data/postgres"}]
        main["resources"] = {"requests": {"cpu": "100m", "memory": "256Mi"}}
        if volume:
            size = {"resources": {"requests": {"storage": spec.storage}}}
            size["access_modes"] = ["ReadWriteOnce"]
            claim = k8s.core.v1.PersistentVolumeClaim(f"{name}-{volume}", spec=size).metadata.name
            more["volumes"] = [{"name": volume, "persistent_volume_claim": {"claim_name": claim}}]
            main["volume_mounts"] = [{"name": volume, "mount_path": f"/{volume}"}]
        user = {"run_as_non_root": True, "run_as_user": 999, "fs_group": 999}
        return {"spec": {"containers": [main], "security_context": user, **more}}

    address = {"cluster_ip": "None", "publish_not_ready_addresses": True, "selector": labels}
    service = k8s.core.v1.Service(name, spec=address | {"ports": [{"port": 5432}]})

    change = hashlib.sha256(f"{spec.image} {spec.migration}".encode()).hexdigest()[:8]
    run = pod(
        ["sh", "-c", MIGRATE, name, spec.migration.replace("$", "$$")], restart_policy="Never"
    )
    migration = k8s.batch.v1.Job(f"{name}-{change}", spec={"backoff_limit": 0, "template": run})

    # The settings are part of the pod template, so a change to the ConfigMap restarts the server.
    settings = k8s.core.v1.ConfigMap.get("settings", spec.config).data.apply(flags)
    server = pod(settings, "data") | {"metadata": {"labels": labels}}
    k8s.apps.v1.StatefulSet(
        name,
        spec={"service_name": name, "selector": {"match_labels": labels}, "template": server},
        opts=ResourceOptions(depends_on=[migration]),
    )

    dump = pod(["sh", "-c", BACK_UP, name], "backups", restart_policy="Never")
    nightly = {"schedule": spec.backup_schedule, "job_template": {"spec": {"template": dump}}}
    last = k8s.batch.v1.CronJob(f"{name}-backup", spec=nightly).status.last_successful_time
    condition("BackedUp", last.apply(bool))
    host = Output.concat(service.metadata.name, ".", db.namespace, ".svc")
    return PostgresStatus(host=host, last_backup=last)
