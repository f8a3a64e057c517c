"""Shortlists, divergences, ranking and copies."""
