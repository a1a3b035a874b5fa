"""Real operators as stacks, under exactly the role that `install` generates."""
