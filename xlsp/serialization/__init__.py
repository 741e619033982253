"""Saved models and run directories, and the migration of released formats."""
