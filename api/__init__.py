"""A persistent image index."""
