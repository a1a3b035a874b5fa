"""What is drift, what is not, and how it is corrected."""
