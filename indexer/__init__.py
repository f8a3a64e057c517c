"""From files to features: walk, decode, pyramid, neighborhoods, signature."""
