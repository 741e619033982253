"""Tokenization and word features."""
