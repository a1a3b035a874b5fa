"""A Helm chart's folder. It is refused whole, or each of its templates would be bad YAML."""

import posixpath

from driftmend.source.builder import Builder, Built, Inputs
from driftmend.source.errors import Refusal
from driftmend.source.tree import Entry, Mode, Tree

UNSUPPORTED = "Helm charts are not supported; commit the output of `helm template`"


class Chart(Builder[Inputs]):
    def inputs(self, tree: Tree, entry: Entry, path: str) -> Inputs | None:
        if entry.mode is Mode.FOLDER and "Chart.yaml" in tree.names(entry):
            return Inputs(entry, tree.show(posixpath.join(path, "Chart.yaml")))
        return None

    def build(self, tree: Tree, inputs: Inputs) -> Built:
        raise Refusal(f"{UNSUPPORTED}, and keep the chart outside the path")
