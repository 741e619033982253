"""The GeoQuery domain: its database, FunQL executor and plausibility checks."""
