"""From a GitSync's path to its objects. The daemon, a preview and `render` all come through here.

    decrypt > build > substitute          `built`
    translate > decorate                  `desired_files`

They are two steps, as a translation may ask what another GitSync has built.
"""

import asyncio
import posixpath
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Protocol

from driftmend.core.objects.identity import Key
from driftmend.core.objects.owner import Owner
from driftmend.core.problems import DriftmendError, Origin, Problem, Reason
from driftmend.core.render.intent import Render
from driftmend.core.render.secrets import is_within, secret_paths
from driftmend.core.translated import ARGO_CD, FLUX, KUSTOMIZATION, TRANSLATED_FROM
from driftmend.core.wording import listing
from driftmend.owners.gitsync.spec import GitSyncSpec, spec_of
from driftmend.owners.shared.finish import decorated, parent_of, with_namespace
from driftmend.owners.shared.references import Data, missing_object
from driftmend.planner.render import FileMemo, Renderer
from driftmend.source.build.chart import ChartFolder
from driftmend.source.build.kustomization import file_in
from driftmend.source.contents import Contents
from driftmend.source.errors import Refusal, SourceError, invalid
from driftmend.source.remote.remotes import Remotes
from driftmend.source.settings import Settings
from driftmend.source.snapshot import Snapshot
from driftmend.source.sops.decryptor import Decryptor
from driftmend.source.tree import Tree
from driftmend.source.variables.substitute import Variables, substituted
from driftmend.source.yaml import checks
from driftmend.translate.owner import as_chart_of_folder
from driftmend.translate.resource import plain_path
from driftmend.translate.scope import Lookups, Parent
from driftmend.translate.translation import translated


class UnknownError(DriftmendError):
    """A command cannot tell what an object holds, though the daemon can."""


class Surroundings(Protocol):
    """The ConfigMaps and Secrets that a GitSync names. Each method may raise an UnknownError."""

    @property
    def remotes(self) -> Remotes: ...

    async def variables(self, key: Key) -> Data | None: ...

    async def keys(self, key: Key) -> Data | None: ...

    @property
    def applies(self) -> bool:
        """Only the daemon may use its cloud identity, and it cannot do without a key."""


@dataclass(frozen=True, slots=True)
class Built:
    contents: Contents
    files: Snapshot
    settings: Settings
    is_uncertain: bool = False
    """Some values are placeholders, or variables that were left as they are."""


class _LackError(Exception):
    def __init__(self, problem: Problem) -> None:
        self.problem = problem


async def built(
    sync: Owner, files: Snapshot, around: Surroundings, *, lenient: bool = False
) -> Built:
    """With `lenient`, an encrypted file is no fault even where the spec names no key."""
    spec = spec_of(sync)
    try:
        decryptor, keyless = await _decryptor(sync, spec, around)
        variables = await _variables(sync, spec, around)
    except _LackError as lack:
        return Built(Contents(problems=(lack.problem,)), files, Settings())
    tools = spec.translate or ()
    settings = Settings(
        spec.overlay,
        has_variables=variables is not None,
        decryptor=decryptor,
        # The directory may hold the very resource that says how it is decrypted.
        may_stay_sealed=bool(keyless or tools or lenient),
        ignore=spec.source_ignore or "",
        reads_sourceignore=FLUX in tools,
        fetcher=around.remotes,
        remote_bases=spec.remote_bases or (),
    )
    is_of_flux = (sync.annotation(TRANSLATED_FROM) or "").startswith(f"{KUSTOMIZATION.kind}/")
    exclude = [*(spec.exclude or ()), *(["*.json"] if is_of_flux else [])]  # Flux reads only YAML
    contents = await files.read(spec.path or ".", exclude, settings)
    if variables is not None and not contents.missing:
        contents = await asyncio.to_thread(substituted, contents, variables)
    if contents.sealed and (keyless or lenient):
        cause = f"as {keyless or 'there is no key'}"
        warning = f"the values in {listing(contents.sealed)} stay encrypted, {cause}"
        contents = replace(contents, warnings=(*contents.warnings, warning))
    return Built(contents, files, settings, bool(keyless or (variables and variables.unknown)))


def parent_for(sync: Owner, *, observes: bool, only_renders: bool = False) -> Parent:
    spec = spec_of(sync)
    path, namespace = plain_path(spec.path), spec.default_namespace
    more = {"path": path, "observes": observes, "only_renders": only_renders}
    return parent_of(sync, spec, spec.inherited, namespace, **more)


async def desired_files(
    sync: Owner,
    found: Built,
    parent: Parent,
    lookups: Lookups,
    renderer: Renderer,
    memo: FileMemo | None = None,
    *,
    labelled: bool = True,
) -> tuple[Render, Contents]:
    spec, contents = spec_of(sync), found.contents
    if spec.translate and not contents.missing:
        contents = await _translated(found, parent, lookups)
    if (spec.translate or found.settings.has_variables) and ChartFolder().has_links(contents):
        unlinked, top = contents, parent.path or ""
        contents = await found.files.with_tree(
            lambda tree: ChartFolder().link(found.settings.layered(tree), unlinked, top)
        )
    if not (spec.decryption or parent.only_renders):
        refused = (invalid(checks.SOPS, Origin(file)) for file in contents.sealed)
        contents = replace(contents, problems=(*contents.problems, *refused))
    contents, namespace = decorated(contents, sync, spec, parent.namespace), parent.namespace
    owner, shard = (sync.key, sync.shard) if labelled else (None, None)
    render = await renderer.from_files(owner, contents, namespace, shard, memo)
    if spec.create_namespace and render.intents:
        render = with_namespace(render, sync, spec, spec.target_namespace or namespace)
    return render, contents


def references_of(sync: Owner) -> tuple[list[Key], list[Key]]:
    """Its sources of variables, and its Secret of keys."""
    spec = spec_of(sync)
    keys = spec.decryption and spec.decryption.secret_ref
    variables = [each.key(sync.key, each.kind) for each in spec.substitute_from or ()]
    return variables, [keys.key(sync.key)] if keys else []


async def _translated(found: Built, parent: Parent, lookups: Lookups) -> Contents:
    def chart_file(tree: Tree) -> str | None:
        path = posixpath.normpath(posixpath.join(parent.path or "", "Chart.yaml"))
        with suppress(Refusal):  # reading the path has reported it
            folder = tree.find(posixpath.dirname(path))
            return (
                tree.show(path)
                if folder and tree.find(path) and not file_in(tree, folder)
                else None
            )
        return None

    may_be_chart = ARGO_CD in parent.tools and not parent.is_translated
    if may_be_chart and (file := await found.files.with_tree(chart_file)):
        return Contents((as_chart_of_folder(parent, file),))
    return await translated(found.contents, parent, lookups)


async def _decryptor(
    sync: Owner, spec: GitSyncSpec, around: Surroundings
) -> tuple[Decryptor | None, str]:
    """Or why a command has none."""
    if spec.decryption is None:
        return None, ""
    key, data = next(iter(references_of(sync)[1]), None), None
    ambient, field = bool(spec.decryption.ambient), "spec.decryption.secretRef"
    if ambient and not around.applies:
        return None, "only the daemon has its cloud identity"
    try:
        if key and (data := await around.keys(key)) is None:
            raise _LackError(missing_object(key, field))
        identity = (sync.key.namespace, spec.service_account_name)
        return await Decryptor.of(identity, str(key), data, ambient), ""
    except UnknownError as error:
        return None, str(error)
    except SourceError as error:
        raise _LackError(Problem(Reason.SOURCE_UNAVAILABLE, f"{field}: {error}")) from None


async def _variables(sync: Owner, spec: GitSyncSpec, around: Surroundings) -> Variables | None:
    """A later source wins, and `substitute` wins over all."""
    if spec.substitute is None and not spec.substitute_from:
        return None
    found: dict[str, tuple[str, bool]] = {}
    unknown = ""
    for number, reference in enumerate(spec.substitute_from or ()):
        key, field = reference.key(sync.key, reference.kind), f"spec.substituteFrom[{number}]"
        try:
            data = await around.variables(key)
        except UnknownError as error:
            data, unknown = Data(), unknown or str(error)
        except SourceError as error:
            raise _LackError(Problem(Reason.SOURCE_UNAVAILABLE, f"{field}: {error}")) from None
        if data is None and not reference.optional:
            raise _LackError(missing_object(key, field))
        texts = {name: value.decode(errors="replace") for name, value in (data or {}).items()}
        found |= {
            name: (text, data is not None and name in data.secret) for name, text in texts.items()
        }
    hidden = secret_paths(sync.manifest)
    for name, text in (spec.substitute or {}).items():
        found[name] = text, is_within(("spec", "substitute", name), hidden)
    values = {name: text.replace("\n", "") for name, (text, _) in found.items()}
    return Variables(values, {name for name, (_, secret) in found.items() if secret}, unknown)
