"""GitSync: the owner whose children are the objects in a folder of a Git repository."""
