"""Which words express which functions, estimated without the chart."""
