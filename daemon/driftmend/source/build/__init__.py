"""Builders, which turn a folder's files into objects."""
