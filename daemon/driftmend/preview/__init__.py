"""What a change would do, worked out with the daemon's own parts. Nothing here writes."""
