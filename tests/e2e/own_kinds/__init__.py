"""Users' own kinds."""
