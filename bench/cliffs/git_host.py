"""The real `git daemon` on loopback, behind a door that counts bytes and can stay shut."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from pathlib import Path


class GitHost:
    """Serves the repositories in one folder."""

    def __init__(self, folder: Path) -> None:
        self.address = ""
        self.bytes_sent = 0
        self.hangs = False
        """A connection is then accepted, and never answered."""
        self._folder = folder

    async def serve(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        try:
            with suppress(ConnectionError):  # the client has given up
                await (reader.read() if self.hangs else self._answer(reader, writer))
        finally:
            writer.close()

    async def _answer(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        words = ("daemon", "--inetd", "--export-all", "--log-destination=none")
        pipe = asyncio.subprocess.PIPE
        git = await asyncio.create_subprocess_exec(
            "git", *words, f"--base-path={self._folder}", stdin=pipe, stdout=pipe
        )
        assert git.stdin
        assert git.stdout
        asking = asyncio.create_task(_pass_on(reader, git.stdin))
        try:
            while data := await git.stdout.read(65536):
                self.bytes_sent += len(data)
                writer.write(data)
                await writer.drain()
        finally:
            asking.cancel()
            git.stdin.close()
            await git.communicate()


async def _pass_on(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
    with suppress(ConnectionError):
        while (data := await reader.read(65536)) and not writer.is_closing():
            writer.write(data)
    writer.close()


@asynccontextmanager
async def git_host(folder: Path) -> AsyncIterator[GitHost]:
    host = GitHost(folder)
    async with await asyncio.start_server(host.serve, "127.0.0.1", 0) as server:
        host.address = f"git://127.0.0.1:{server.sockets[0].getsockname()[1]}"
        yield host
