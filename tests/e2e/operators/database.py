"""The Postgres example, in a test's namespace."""

import base64

from tests.support import manifests
from tests.support.authoring import resource

POSTGRES = "db.example.com/v1/Postgres"


def create(here):
    """Its backup is not due during a test."""
    here.create(manifests.configmap("settings", work_mem="4MB"))
    here.create(resource(POSTGRES, "db", config="settings", backupSchedule="0 3 29 2 *"))


def password(here):
    return base64.b64decode(here.get("Secret", "db")["data"]["PGPASSWORD"]).decode()


def store(here):
    (name,) = (name for name in here.names("Secret") if name.startswith("driftmend.postgres.db."))
    return name


def server(here):
    found = here.find("StatefulSet", "db")
    assert found
    return found["spec"]["template"]["spec"]["containers"][0]
