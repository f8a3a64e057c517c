"""One revision per format version."""
