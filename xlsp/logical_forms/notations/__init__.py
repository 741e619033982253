"""Reading and writing terms as text."""
