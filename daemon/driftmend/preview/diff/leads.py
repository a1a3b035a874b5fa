"""Which owners must be rendered though they have not changed, as others may lie below them.

Those others read this repository, or objects beside their own. The words in an owner's files tell
whether it can hold one.
"""

from collections.abc import Set

from driftmend.core.objects.identity import BUILT_IN_OWNERS, CHART, GroupKind
from driftmend.core.objects.paths import dig
from driftmend.core.render.intent import Intent, canonical
from driftmend.engine.engine import Engine
from driftmend.preview.diff.inputs import words_in

_OF_READERS = (
    *("GitSync", "Chart driftmend.dev", "kustomize.toolkit.fluxcd.io Kustomization"),
    *("Application argoproj.io", "ApplicationSet", "repoURL"),
    *(f"HelmRelease {kind}" for kind in ("GitRepository", "ExternalArtifact", "HelmChart")),
)
"""All the words of an entry must occur."""


class Leads:
    def __init__(self, engine: Engine) -> None:
        kinds = engine.kinds
        readers = {*BUILT_IN_OWNERS, *(name for name, kind in kinds.items() if kind.reads)}
        self._stacks: set[GroupKind] = set()
        for _ in kinds:  # one stack may make the resource of the next
            self._stacks |= {
                name
                for name, kind in kinds.items()
                if any(child.group_kind in readers | self._stacks for child in kind.children)
            }
        stacks = (" ".join(name) for name in (readers | self._stacks) & kinds.keys())
        self._signs = [words_in(each.encode()) for each in (*_OF_READERS, *stacks)]

    def in_words(self, words: Set[bytes]) -> bool:
        return any(sign <= words for sign in self._signs)

    def below(self, owner: Intent) -> bool:
        """Of a Chart or a custom resource. Of a remote chart, only the values are at hand."""
        if owner.key.group_kind != CHART.group_kind:
            return owner.key.group_kind in self._stacks
        files = owner.attached.files.values() if owner.attached else ()
        words = words_in(b" ".join([canonical(dig(owner.manifest, "spec", "values")), *files]))
        return b"HelmRelease" in words or self.in_words(words)
