"""Training a model for signals: choosing its front end, and varying its training data."""
