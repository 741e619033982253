"""From sentences to the chart's potentials."""
