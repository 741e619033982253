"""What `python -m xlsp.bench` measures."""
