"""Terms, trees of semantic units, their notations and drawings."""
