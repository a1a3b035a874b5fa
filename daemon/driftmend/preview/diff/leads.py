"""Which owners must be rendered though they have not changed, as others may lie below them."""

import re

from driftmend.core.objects.identity import BUILT_IN_OWNERS, CHART, GITSYNC, GroupKind
from driftmend.core.objects.paths import dig
from driftmend.core.render.intent import Intent, canonical
from driftmend.engine.engine import Engine

_READERS = rb"driftmend\.dev/v|toolkit\.fluxcd\.io/v|argoproj\.io/v|repoURL"


class Leads:
    def __init__(self, engine: Engine) -> None:
        kinds = engine.kinds
        readers = {*BUILT_IN_OWNERS, *(name for name, kind in kinds.items() if kind.reads)}
        self._kinds: set[GroupKind] = {GITSYNC.group_kind}
        for _ in kinds:  # one stack may make the resource of the next
            self._kinds |= {
                name
                for name, kind in kinds.items()
                if any(child.group_kind in readers | self._kinds for child in kind.children)
            }
        groups = {name.group for name in (readers | self._kinds) & kinds.keys()}
        self._signs = re.compile(b"|".join([_READERS, *(re.escape(g).encode() for g in groups)]))

    def further(self, owner: Intent) -> bool:
        """A chart is judged by its values, and by its files if they are in this repository."""
        if owner.key.group_kind != CHART.group_kind:
            return owner.key.group_kind in self._kinds
        files = owner.attached.files.values() if owner.attached else ()
        spec = owner.manifest.get("spec")
        # Argo CD and Flux name a chart in Git by its address, so its files are not at hand.
        is_unread = bool(dig(spec, "repo") and dig(spec, "path") and dig(spec, "translate"))
        return is_unread or any(map(self._signs.search, (canonical(dig(spec, "values")), *files)))
