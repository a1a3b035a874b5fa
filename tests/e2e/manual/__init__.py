"""The manual's examples, on a real API server."""
