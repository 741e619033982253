"""The HTTP service. Its server process imports no torch: worker processes hold the model."""
