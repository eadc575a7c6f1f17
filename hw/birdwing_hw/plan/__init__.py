"""Planning: a core's folding, its clock-by-clock schedule and its cost, with no HDL."""
