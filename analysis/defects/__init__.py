"""Where a frame differs from the good ones."""
