"""Clusters that an earlier release filled, under the current code."""
