"""What every method trains with: scaling, backpropagation and quantisation."""
