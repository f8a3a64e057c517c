"""Compiles the Python kernels once, and loads their machine code afterwards."""

LANES = 16
