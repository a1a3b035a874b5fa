"""A tree whose encrypted files read as plain ones."""

from driftmend.source.sops.decryptor import Decryptor
from driftmend.source.sops.formats import Encrypted, Values
from driftmend.source.tree import Entry, Layer, Tree


class Decrypting(Layer):
    """Without a decryptor, each encrypted value reads as a placeholder."""

    decrypts = True

    def __init__(self, below: Tree, decryptor: Decryptor | None) -> None:
        super().__init__(below)
        self._decryptor = decryptor
        self._last_read: dict[Entry, bytes] = {}

    def read(self, entry: Entry) -> bytes:
        data = self.below.read(entry)
        self._last_read = {entry: data}
        return self.opened(data, entry.path)[0]

    def stored(self, entry: Entry) -> bytes:
        """A plain file is asked for in both forms, one after the other."""
        return self._last_read.get(entry) or self.below.stored(entry)

    def opened(self, data: bytes, name: str) -> tuple[bytes, Values]:
        if (file := Encrypted.of(data, name)) is None:
            return data, []
        if self._decryptor:
            return self._decryptor.open(file)
        sealed = file.sealed()
        return sealed, file.values_in(sealed)
