"""A daemon inside the test's process, where a test can add a kind of owner or plant a bug."""

import asyncio
import threading
from concurrent.futures import Future
from contextlib import contextmanager

from driftmend.core.cron import parse_schedule
from driftmend.kube.config import Target
from driftmend.runtime.daemon import open_daemon
from driftmend.runtime.settings import Settings
from tests.support.waiting import eventually


@contextmanager
def serving(cluster, folder, *kinds):
    """With no scheduled run, all that it does follows from events. It must end without error."""
    settings = Settings(Target(cluster.daemon_kubeconfig), parse_schedule("@every 24h"), folder)
    started, ended, stopping = Future(), Future(), threading.Event()

    async def serve():
        async with open_daemon(settings, lambda owner, step: None) as daemon:
            for kind in kinds:
                daemon.runtime.registry.add(kind)
            started.set_result(daemon)
            await daemon.serve(asyncio.to_thread(stopping.wait))

    def run():
        try:
            ended.set_result(asyncio.run(serve()))
        except BaseException as error:
            (ended if started.done() else started).set_exception(error)

    thread = threading.Thread(target=run, daemon=True)
    thread.start()
    try:
        daemon = started.result()
        eventually(lambda: daemon.runtime.controller.is_active)
        yield daemon
    finally:
        stopping.set()
        thread.join()
    ended.result()
