"""From potentials to log Z, marginals and trees. Tensors only, no strings."""
