"""Exports, under the real Pulumi CLI."""
