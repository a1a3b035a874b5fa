"""Steps, and which of them may run now."""
