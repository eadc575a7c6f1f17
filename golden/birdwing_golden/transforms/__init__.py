"""Networks whose kernels are set, not trained: the FFT, Walsh-Hadamard and any matrix."""
