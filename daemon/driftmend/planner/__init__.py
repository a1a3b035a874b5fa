"""From an owner to a plan. Nothing here writes or fetches."""
