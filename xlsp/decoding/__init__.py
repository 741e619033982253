"""From a filled chart to candidate forms."""
