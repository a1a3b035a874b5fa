"""What a test reads from a replica, and the smallest ways to give it work."""

import uuid

from prometheus_client.parser import text_string_to_metric_families


def samples(replica):
    code, text = replica.daemon.get("/metrics")
    assert code == 200, text
    return [each for family in text_string_to_metric_families(text) for each in family.samples]


def metric(replica, name, **labels):
    """The sum of the series that have these labels."""
    named = (each for each in samples(replica) if each.name == f"driftmend_{name}")
    return sum(each.value for each in named if labels.items() <= each.labels.items())


def trigger(sync):
    annotations = {"driftmend.dev/trigger": uuid.uuid4().hex}
    sync.system.patch("GitSync", sync.name, {"metadata": {"annotations": annotations}})


def deploy(sync, files, **spec):
    """Commits, and waits until it is applied, without the help of any scheduled run."""
    revision = sync.repo.commit(files)
    if sync.system.find("GitSync", sync.name):
        trigger(sync)
    else:
        sync.create(schedule="@every 24h", **spec)
    sync.until("Synced")
    return revision


def value_of(here, name):
    found = here.find("ConfigMap", name)
    return found and found["data"]["key"]


def writes_to(plural):
    return lambda call: call.is_write and f"/{plural}/" in call.path
