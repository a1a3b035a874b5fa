"""Conditions and the other fields that every owner's status has."""
