"""Downloads packages from conda-forge, checks them and unpacks them.

The programs are Go binaries that need only the system's C library, so nothing is solved or linked.
"""

import asyncio
import hashlib
import sys
from collections.abc import Callable
from pathlib import Path
from typing import BinaryIO

import structlog
from rattler import Client, Gateway, RepoDataRecord
from rattler.networking import RetryMiddleware
from rattler.package_streaming import download_to_writer, extract
from rich.console import Console
from rich.progress import BarColumn, DownloadColumn, Progress, TextColumn

from driftmend.core.problems import DriftmendError
from driftmend.programs.catalog import Bundle, unavailable

_CHANNEL = "conda-forge"
_INDEX_SECONDS = 120
_DOWNLOAD_SECONDS = 1800


class Channel:
    def __init__(self, platform: str, scratch: Path) -> None:
        self._platform = platform
        self._scratch = scratch
        self._client = Client([RetryMiddleware(max_retries=2)], timeout=_DOWNLOAD_SECONDS)

    async def unpack(self, bundles: list[Bundle]) -> None:
        """Leaves each bundle in the scratch folder, under its name."""
        self._scratch.mkdir()
        index = await self._index(bundles)
        wanted = [
            (bundle, self._pick(index, bundle, package))
            for bundle in bundles
            for package in bundle.packages
        ]
        with _announce(bundles) as bars:
            try:
                async with asyncio.TaskGroup() as group:
                    for bundle, record in wanted:
                        group.create_task(self._download(bundle, record, bars))
            except ExceptionGroup as failures:
                raise failures.exceptions[0] from None
        for bundle, record in wanted:
            await asyncio.to_thread(self._extract, bundle, record)

    async def _index(self, bundles: list[Bundle]) -> list[RepoDataRecord]:
        specs = [f"{name} =={bundle.version}" for bundle in bundles for name in bundle.packages]
        gateway = Gateway(cache_dir=self._scratch / "index", client=self._client)
        try:
            async with asyncio.timeout(_INDEX_SECONDS):
                found = await gateway.query([_CHANNEL], [self._platform], specs, recursive=False)  # type: ignore[list-item]
        except Exception as error:  # Rattler's errors share no base class.
            raise _failed(bundles, error) from error
        return [record for records in found for record in records]

    def _pick(self, index: list[RepoDataRecord], bundle: Bundle, package: str) -> RepoDataRecord:
        builds = [record for record in index if record.name.normalized == package]
        if not builds:
            raise unavailable(bundle, self._platform)
        return max(builds, key=lambda record: (record.build_number, record.file_name))

    async def _download(self, bundle: Bundle, record: RepoDataRecord, bars: Progress) -> None:
        title = f"Fetching {record.name.normalized} {record.version}"
        bar = bars.add_task(title, total=record.size)
        with (self._scratch / record.file_name).open("wb") as file:
            sink = _Sink(file, lambda size: bars.advance(bar, size))
            try:
                await download_to_writer(self._client, record.url, sink)
            except Exception as error:
                raise sink.failure or _failed([bundle], error) from error
        if sink.digest.digest() != record.sha256:
            raise DriftmendError(
                f"{record.file_name} does not match its checksum in {_CHANNEL}; try again"
            )

    def _extract(self, bundle: Bundle, record: RepoDataRecord) -> None:
        try:
            extract(self._scratch / record.file_name, self._scratch / bundle.name)
        except Exception as error:
            raise DriftmendError(
                f"cannot unpack {record.file_name} in {self._scratch}: {_cause(error)}"
            ) from error


class _Sink:
    """Hashes and counts what it writes."""

    def __init__(self, file: BinaryIO, advance: Callable[[int], None]) -> None:
        self._file = file
        self._advance = advance
        self.digest = hashlib.sha256()
        self.failure: OSError | None = None

    def write(self, chunk: bytes) -> None:
        try:
            self._file.write(chunk)
        except OSError as error:
            self.failure = error  # Else a full disk would be reported as a network failure.
            raise
        self.digest.update(chunk)
        self._advance(len(chunk))


def _announce(bundles: list[Bundle]) -> Progress:
    """Where stderr is a log, whose readers expect one form, an entry stands in for the bars."""
    is_log = structlog.is_configured() and not sys.stderr.isatty()
    if is_log:
        for bundle in bundles:
            structlog.get_logger().info("fetching", program=bundle.name, version=bundle.version)
    columns = TextColumn("{task.description}"), BarColumn(), DownloadColumn()
    console = Console(stderr=True, quiet=is_log)
    return Progress(*columns, console=console, redirect_stdout=False, disable=is_log)


def _failed(bundles: list[Bundle], error: Exception) -> DriftmendError:
    names = ", ".join(name for bundle in bundles for name in bundle.programs)
    return DriftmendError(
        f"cannot fetch {names} from {_CHANNEL}: {_cause(error)}; "
        "check the network, HTTPS_PROXY and SSL_CERT_FILE, or put the programs on PATH"
    )


def _cause(error: Exception) -> str:
    # Rattler gives a chain of causes, one to a line, with the root last.
    lines = str(error).strip().splitlines()
    return lines[-1].strip().removeprefix("Caused by: ") if lines else "timed out"
