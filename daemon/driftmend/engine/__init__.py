"""Runs stacks in worker processes, and hands back what they made as data."""
