"""GitSync: the owner whose children are the objects in a directory of a Git repository."""
