"""Desired state: what files and stacks render, and what policies say about it."""
