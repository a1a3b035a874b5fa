"""Each cliff at a usual size, and at ten times that."""
