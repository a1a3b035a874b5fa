"""A preview as text, Markdown or JSON."""
