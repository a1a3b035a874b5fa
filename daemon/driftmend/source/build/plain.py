"""A file of YAML or JSON, taken as it is."""

from driftmend.source.builder import Builder, Built, Inputs
from driftmend.source.tree import Entry, Mode, Tree
from driftmend.source.yaml.objects import read_objects


class PlainFile(Builder[Inputs]):
    endings = (".yaml", ".yml", ".json")

    def inputs(self, tree: Tree, entry: Entry, path: str) -> Inputs | None:
        return Inputs(entry, tree.show(path), {path: entry}) if entry.mode is Mode.FILE else None

    def build(self, tree: Tree, inputs: Inputs) -> Built:
        data = tree.read(inputs.entry)
        return Built(read_objects(data, inputs.file), len(data))
