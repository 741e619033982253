"""Rescoring candidates by features of the whole sentence and form."""
