"""Records and NumPy-only building blocks that every stage shares."""
