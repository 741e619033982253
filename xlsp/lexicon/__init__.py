"""Finding names in a sentence: listed, learned and copied ones."""
