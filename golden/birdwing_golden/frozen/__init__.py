"""Training for a core with constant weights: few of them, each a signed power of two."""
