"""Whole journeys by feature. Each folder has its own cluster: a daemon serves all that it finds."""
