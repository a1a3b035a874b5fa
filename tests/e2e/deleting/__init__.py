"""From a commit to the cluster: `sync`, `run`, pruning and shards."""
