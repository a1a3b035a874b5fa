"""Decides when each key is reconciled. It knows no kind."""
