"""Kubernetes objects as data: identity, ownership, annotations and health."""
