"""Previews, beside the syncs that they foretell."""
