"""How a live object differs from its desired state."""
