"""Builds a kustomization with the real kustomize, in a folder that holds only its inputs."""

import asyncio
import re
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

from driftmend.core.objects.identity import Json
from driftmend.core.problems import Origin, Problem, Reason
from driftmend.core.render.intent import Document
from driftmend.programs.fetch import program
from driftmend.source import limits, process
from driftmend.source.build.helm_charts import inflated
from driftmend.source.build.kustomization import NAMES, Kustomization, file_in, gather
from driftmend.source.build.written import Written
from driftmend.source.builder import Builder, Built, Deferred
from driftmend.source.charts.helm import HelmError, OverLimitError, in_brief
from driftmend.source.charts.store import ChartStore, NotCachedError
from driftmend.source.contents import Contents
from driftmend.source.errors import Refusal, SourceError, invalid
from driftmend.source.kept import Kept, question_for
from driftmend.source.tree import Entry, Mode, Tree
from driftmend.source.yaml import checks, stream
from driftmend.source.yaml.objects import read_objects

# kustomize quotes patches, literals and whole objects in its errors, and any may be secret.
_QUOTED = re.compile(r'(?<!unknown field )"(?:[^"\\]|\\.)*"|`[^`]*`')
_NOT_A_PATH = re.compile("evalsymlink failure.*", re.DOTALL)
_DUMP = re.compile(r"(map\[|[\[&]*\{|(?<=literal sources )|(?<=utf8 bytes)|(?<=bytes:)).*")
_UNSTABLE = (
    "this chart differs with each render, so a restart changes what it generates, such as a "
    "password; set that in its values, or use a Chart, which keeps its render"
)


class Kustomize(Builder[Kustomization]):
    markers = NAMES

    def __init__(self, charts: ChartStore, has_variables: bool = False) -> None:
        self._has_variables = has_variables
        self._charts = charts

    def inputs(self, tree: Tree, entry: Entry, path: str) -> Kustomization | None:
        file = file_in(tree, entry) if entry.mode is Mode.FOLDER else None
        return self.gathered(tree, entry, file) if file else None

    def gathered(
        self, tree: Tree, folder: Entry, file: str | None, overlay: Json | None = None
    ) -> Kustomization:
        inputs = gather(tree, folder, file, overlay)
        inputs.has_variables = self._has_variables
        inputs.settings += [str(self._has_variables), *inputs.unfetched]
        return inputs

    def build(self, tree: Tree, inputs: Kustomization) -> Built | Deferred:
        data, problems, size = dict(inputs.rewritten), list(inputs.problems), 0
        stored: dict[str, bytes] = {}
        is_secret = False
        for path, entry in inputs.files.items():
            try:
                data[path] = inputs.rewritten.get(path) or tree.read(entry)
                if (size := size + len(data[path])) > limits.TOTAL_BYTES:
                    return _too_large(inputs)
                _check(data[path], is_manifest=entry.path in inputs.manifests)
                is_as_stored = not tree.decrypts and path not in inputs.rewritten
                stored[tree.show(entry.path)] = data[path] if is_as_stored else tree.stored(entry)
                is_secret |= (
                    path not in inputs.rewritten and data[path] != stored[tree.show(entry.path)]
                )
            except Refusal as refusal:
                problems.append(refusal.problem(tree.show(entry.path)))
        if problems:
            return Built(Contents(problems=tuple(problems)))
        written = Written(stored, set(map(tree.show, inputs.manifests)))
        return Deferred(partial(self._run, inputs, data, written, is_secret), size)

    async def _run(
        self, inputs: Kustomization, data: dict[str, bytes], written: Written, is_secret: bool
    ) -> Built:
        built = await self._with_charts(inputs, data, is_secret)
        contents, left_out = built.contents, len(inputs.unfetched)
        if left_out and contents.problems:  # such as a patch for what is missing
            left_out += 1
            contents = Contents(
                warnings=(f"{inputs.file}: it is left out, as it needs what is unexpanded",)
            )
        documents = await asyncio.to_thread(_located, contents.documents, written, inputs)
        warnings = (*contents.warnings, *inputs.unfetched)
        size = built.size + sum(map(len, written.files.values()))
        contents = replace(contents, documents=documents, warnings=warnings, unexpanded=left_out)
        return Built(contents, size, built.repeatable and not left_out)

    async def _with_charts(
        self, inputs: Kustomization, data: dict[str, bytes], is_secret: bool
    ) -> Built:
        warnings = []
        for path, chart in inputs.charts.items():
            try:
                data[path], is_stable = await inflated(chart, self._charts)
            except NotCachedError as error:
                inputs.unfetched.append(f"{chart.origin}: {error}, so it is left unexpanded")
                data[path], is_stable = b"", True
            except SourceError as error:
                problem = Problem(Reason.SOURCE_UNAVAILABLE, str(error), chart.origin)
                return Built(Contents(problems=(problem,)), repeatable=False)
            except (HelmError, Refusal) as error:
                problem = invalid(in_brief(str(error)), chart.origin)
                return Built(
                    Contents(problems=(problem,)), repeatable=isinstance(error, OverLimitError)
                )
            if not is_stable:
                warnings.append(f"{chart.origin}: {_UNSTABLE}")
        built = await run_kustomize(inputs, data, self._charts.runs, is_secret=is_secret)
        return built._replace(
            contents=Contents.join([built.contents, Contents(warnings=tuple(warnings))])
        )


def _located(
    documents: Sequence[Document], written: Written, inputs: Kustomization
) -> tuple[Document, ...]:
    located = (replace(each, written=partial(written.place, each.manifest)) for each in documents)
    if inputs.is_generated:  # there is no kustomization to point to
        return tuple(replace(each, origin=each.place(())) for each in located)
    return tuple(located)


def _check(data: bytes, is_manifest: bool) -> None:
    """Bad YAML is refused here, where its line is known and limits hold."""
    stream.refuse_filtered(data)
    if is_manifest:
        for value, _, locate in stream.parse(data):
            if checks.is_encrypted(value):
                raise Refusal(checks.SOPS, locate(("sops",)))


async def run_kustomize(
    inputs: Kustomization,
    data: dict[str, bytes],
    runs: Kept | None = None,
    *,
    is_secret: bool = False,
) -> Built:
    kustomize = str(await program("kustomize"))
    staged = (part for path in sorted(data) for part in (path.encode(errors="replace"), data[path]))
    question = (
        question_for(kustomize, inputs.entry.path, str(inputs.links), *staged) if runs else b""
    )
    if runs and (output := runs.get(question)) is not None:
        return await asyncio.to_thread(_read_output, output, inputs)
    try:
        with process.scratch("kustomize", is_secret=is_secret) as home:
            root = await asyncio.to_thread(_stage, data, inputs.links, home)
            done = await process.run(
                [kustomize, "build", "--load-restrictor=LoadRestrictionsRootOnly", "."],
                # Without a PATH it has no git or helm to call, whatever it is asked.
                env={"HOME": str(home), "PATH": str(home / "nothing")},
                cwd=root / inputs.entry.path,
                timeout=limits.KUSTOMIZE_SECONDS,
            )
    except TimeoutError:
        cause = f"kustomize did not finish in {limits.KUSTOMIZE_SECONDS:g}s"
        return _failed(inputs, cause, repeatable=False)
    except process.TooMuchOutput:
        return _too_large(inputs)
    except OSError as error:
        raise SourceError(f"{inputs.file}: cannot run kustomize: {error.strerror}") from error
    if done.code:
        cause = _cause(done.errors, root) or f"it ended with code {done.code}"
        return _failed(inputs, f"kustomize: {cause}", repeatable=done.code == 1)
    if runs:
        await asyncio.to_thread(runs.put, question, done.output)
    return await asyncio.to_thread(_read_output, done.output, inputs)


def _stage(files: dict[str, bytes], links: dict[str, str], home: Path) -> Path:
    root = home.resolve() / "repository"
    for path, data in files.items():
        (root / path).parent.mkdir(parents=True, exist_ok=True)
        (root / path).write_bytes(data)
    for path, target in links.items():
        (root / path).parent.mkdir(parents=True, exist_ok=True)
        (root / path).symlink_to(root / target)
    return root


def _read_output(output: bytes, inputs: Kustomization) -> Built:
    """Lines of the output mean nothing to the user, so everything points to the kustomization."""
    contents = read_objects(output, inputs.file, has_variables=inputs.has_variables)
    origin = Origin(inputs.file)
    problems = tuple(
        invalid(_subject(problem.origin, output) + problem.message, origin)
        for problem in contents.problems
    )
    documents = tuple(Document(document.manifest, origin) for document in contents.documents)
    return Built(replace(contents, documents=documents, problems=problems), len(output))


def _subject(origin: Origin | None, output: bytes) -> str:
    """Names the object around a line of the output, which kustomize always lays out alike."""
    if origin is None or not origin.line:
        return ""
    position = b"\n".join(output.split(b"\n", origin.line)[: origin.line]).count(b"\n---\n")
    text = output.split(b"\n---\n")[position].decode(errors="replace")
    kind = re.search(r"^kind: (.+)", text, re.MULTILINE)
    name = re.search(r"^metadata:\n(?:  .*\n|\n)*?  name: (.+)", text, re.MULTILINE)
    return f"{kind[1]} {name[1]}: " if kind and name else ""


def _cause(errors: str, root: Path) -> str:
    text = errors.partition("Error: ")[2].replace(f"{root}/", "").replace(str(root), ".")
    # Every path is known to exist, so this is inline text that kustomize went on to try as one.
    text = _NOT_A_PATH.sub("an inline patch or plugin needs apiVersion, kind and a name", text)
    text = _DUMP.sub("...", _QUOTED.sub("...", " ".join(text.split())), count=1)
    # Each base wraps the error once more, so the cause is at the end.
    return text if len(text) <= 600 else f"...{text[-600:]}"


def _too_large(inputs: Kustomization) -> Built:
    most = limits.TOTAL_BYTES // limits.MIB
    return _failed(inputs, f"the build is larger than the limit of {most} MiB", repeatable=True)


def _failed(inputs: Kustomization, cause: str, repeatable: bool) -> Built:
    return Built(Contents(problems=(invalid(cause, Origin(inputs.file)),)), 0, repeatable)
