"""Chart: the owner whose children are what a Helm chart renders."""
