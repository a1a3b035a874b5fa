"""The kinds of owner. Each plugs into the one reconciler through `OwnerKind`."""
