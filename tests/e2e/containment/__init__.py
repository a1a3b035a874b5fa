"""Objects that are too deep or too odd to read, beside ordinary ones."""
