"""The daemon under faults: leader election, probes, metrics and a failing API server."""
