"""GitSyncs as a team runs them."""
