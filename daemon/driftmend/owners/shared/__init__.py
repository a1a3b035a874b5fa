"""What GitSyncs and Charts have in common: both follow a source, and can make any object."""
