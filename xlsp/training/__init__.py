"""From a corpus to a trained parser, and from settings to a finished run directory."""
