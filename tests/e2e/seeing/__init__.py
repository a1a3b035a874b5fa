"""`status`, `why` and the dashboard."""
