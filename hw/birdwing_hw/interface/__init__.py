"""What a host and a core agree on: frames, results, registers and a model's image."""
