"""Controls a daemon from outside, through the annotations of its owners."""
