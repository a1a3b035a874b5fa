"""Wires the parts together, as a daemon or as a single sync."""
