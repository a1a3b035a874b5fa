"""Runs `helm template`, with an empty environment and limits on time and memory.

It writes to a directory. helm then does not ask the cluster for the kind of each object, which
would fail while a chart's own CRDs are missing, and each object keeps the name of its template.
"""

import asyncio
import os
import re
import signal
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from weakref import WeakKeyDictionary

import orjson

from driftmend.core.objects.identity import Json
from driftmend.core.problems import DriftmendError, Origin
from driftmend.core.render.intent import Document
from driftmend.core.wording import printable
from driftmend.programs.fetch import program
from driftmend.source import limits, process
from driftmend.source.charts import offline
from driftmend.source.charts.package import Files, digest_of, pack
from driftmend.source.errors import Refusal, SourceError
from driftmend.source.kept import Kept, question_for
from driftmend.source.yaml.objects import read_objects, too_many_objects
from driftmend.source.yaml.stream import as_json_in_yaml

RELEASE_NAME = r"^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$"
LONGEST_RELEASE = 53

_AT_ONCE = 4
_BYTES = "latin-1"
"""It carries any bytes through JSON."""
_TURNS = WeakKeyDictionary[asyncio.AbstractEventLoop, asyncio.Semaphore]()
_CRDS = re.compile(r"[^/]+/(charts/[^/]+/)*crds/")
_THRIFTY = {"GOGC": "400", "GOMEMLIMIT": str(limits.HELM_MEMORY // 2), "KUBECACHEDIR": os.devnull}
"""A run is too short to gain from a cache, or from collecting much garbage."""
_OUT_OF_MEMORY = re.compile("^(fatal error|runtime): .*(memory|stack)|pthread_create", re.MULTILINE)


class HelmError(DriftmendError):
    """The chart does not render. Its text may quote any value."""


class OverLimitError(HelmError):
    """The same inputs would only take as much again."""


@dataclass(frozen=True, slots=True)
class Release:
    """What `helm template` is told."""

    name: str
    namespace: str
    values: Json = field(repr=False)
    kube_version: str = offline.KUBE_VERSION
    api_versions: Collection[str] = offline.API_VERSIONS
    is_upgrade: bool = False


class Helm:
    """One chart, which may be rendered several times."""

    def __init__(self, files: Files, runs: Kept | None = None, *, is_secret: bool = False) -> None:
        """Blocks, and raises a Refusal."""
        self._archive = pack(files)
        self._runs = runs
        self._is_secret = is_secret
        self._digest = digest_of(files) if runs else ""
        self._count = 0
        self._parsed: dict[tuple[str, bytes], Sequence[Document]] = {}

    async def template(self, release: Release, server: str | None = None) -> list[Document]:
        """With a `server`, `lookup` asks it. Each document's origin is its template."""
        helm = str(await program("helm"))
        runs, self._count = None if server else self._runs, self._count + 1
        # A second run is one to compare with the first, so it has an answer of its own.
        question = _question(helm, self._digest, self._count, release) if runs else b""
        if runs and (kept := runs.get(question)) is not None:
            return await asyncio.to_thread(self._documents, orjson.loads(kept))
        async with _TURNS.setdefault(asyncio.get_running_loop(), asyncio.Semaphore(_AT_ONCE)):
            try:
                with process.scratch("helm", is_secret=self._is_secret) as home:
                    await self._run(helm, home, release, server)
                    output = await asyncio.to_thread(_output_in, home / "out")
            except OSError as error:
                raise SourceError(f"cannot run helm: {error.strerror}") from error
        if runs:
            await asyncio.to_thread(runs.put, question, orjson.dumps(output))
        return await asyncio.to_thread(self._documents, output)

    async def _run(self, helm: str, home: Path, release: Release, server: str | None) -> None:
        await asyncio.to_thread((home / "chart.tgz").write_bytes, self._archive)
        flags = [f"--namespace={release.namespace}", f"--kube-version={release.kube_version}"]
        flags += [f"--api-versions={each}" for each in sorted(release.api_versions)]
        flags += ["--is-upgrade"] if release.is_upgrade else []
        env = _THRIFTY | {"HOME": str(home), "PATH": os.defpath}
        if server:
            flags += ["--dry-run=server", "--disable-openapi-validation"]
            env |= {"HELM_KUBEAPISERVER": server, "HELM_QPS": "10000", "HELM_BURST_LIMIT": "10000"}
        command = [helm, "template", "--values=-", "--include-crds", "--output-dir=out", *flags]
        try:
            done = await process.run(
                _limited(*command, "--", release.name, "./chart.tgz"),
                env=env,
                cwd=home,
                timeout=limits.HELM_SECONDS,
                feed=as_json_in_yaml(release.values),
            )
        except TimeoutError:
            raise HelmError(f"helm did not finish in {limits.HELM_SECONDS:g}s") from None
        except process.TooMuchOutput:
            raise _too_large() from None
        if done.code:
            raise _failure(done)

    def _documents(self, output: dict[str, str]) -> list[Document]:
        documents: list[Document] = []
        for template, text in output.items():
            slot = (template, text.encode(_BYTES))
            if slot not in self._parsed:
                self._parsed[slot] = documents_in(slot[1], slot[0])
            documents += self._parsed[slot]
            if len(documents) > limits.OBJECTS:
                raise OverLimitError(str(too_many_objects()))
        return documents


def _output_in(folder: Path) -> dict[str, str]:
    paths = sorted(path for path in folder.rglob("*") if path.is_file())
    if sum(path.stat().st_size for path in paths) > limits.RENDER_BYTES:
        raise _too_large()
    return {printable(str(p.relative_to(folder))): p.read_bytes().decode(_BYTES) for p in paths}


def _question(helm: str, chart: str, count: int, release: Release) -> bytes:
    told = replace(release, api_versions=sorted(release.api_versions))
    return question_for(helm, chart, str(count), repr(told), as_json_in_yaml(release.values))


def documents_in(output: bytes, template: str) -> list[Document]:
    """A line of the output is none of the template's, so only the template is named."""
    contents = read_objects(output, template, as_helm=True)
    if contents.problems:
        raise Refusal(f"{template}: in its output, {contents.problems[0].message}")
    if contents.warnings:
        raise Refusal(f"{template}: its output has neither apiVersion nor kind")
    return [Document(document.manifest, Origin(template)) for document in contents.documents]


def is_from_crds(document: Document) -> bool:
    """Whether it lies in a `crds` directory, which Helm neither templates nor deletes from."""
    return bool(_CRDS.match(document.origin.file))


def in_brief(error: str) -> str:
    """One line. helm tells the way through each include first, and the cause last."""
    text = printable(" ".join(error.split()))
    return text if len(text) <= 900 else f"{text[:400]} ... {text[-495:]}"


def _too_large() -> OverLimitError:
    most = limits.RENDER_BYTES // limits.MIB
    return OverLimitError(f"the chart renders more than the limit of {most} MiB")


def _limited(*command: str) -> list[str]:
    """The kernel enforces these limits, also on a helm that outlives the daemon."""
    seconds, kibibytes = limits.HELM_CPU_SECONDS, limits.HELM_MEMORY // 1024
    script = f'ulimit -c 0; ulimit -t {seconds}; ulimit -d {kibibytes}; exec "$@"'
    return ["/bin/sh", "-c", script, "helm", *command]


def _failure(done: process.Finished) -> HelmError:
    if done.code in (-signal.SIGKILL, -signal.SIGXCPU):
        most = limits.HELM_CPU_SECONDS
        return OverLimitError(
            f"helm was stopped at the limit of {most}s of CPU; does the chart loop?"
        )
    if done.code != 1 and _OUT_OF_MEMORY.search(done.errors):
        most = limits.HELM_MEMORY // limits.MIB
        return OverLimitError(f"helm ran out of its limit of {most} MiB; does the chart loop?")
    cause = re.split("^Error: ", done.errors, maxsplit=1, flags=re.MULTILINE)[1:]
    text = "".join(cause).partition("\nUse --debug flag")[0].strip()
    return HelmError(text or f"helm ended with code {done.code}")
