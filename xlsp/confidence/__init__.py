"""Estimating whether a parse can be trusted, and saying why not."""
