import asyncio

import pytest

from driftmend.kube.cluster import open_cluster
from driftmend.kube.config import Target


@pytest.fixture
def connected(cluster):
    """Runs `await work(kube)`. The cache's watches run only if asked for."""

    async def session(work, target, watch):
        async with open_cluster(target, asyncio.create_task if watch else None) as kube:
            before = asyncio.all_tasks()
            try:
                return await work(kube)
            finally:
                for task in (watches := asyncio.all_tasks() - before):
                    task.cancel()
                await asyncio.gather(*watches, return_exceptions=True)

    def run(work, target=None, *, watch=False):
        return asyncio.run(session(work, target or Target(cluster.daemon_kubeconfig), watch))

    return run
