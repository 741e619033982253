"""Inducing semantic units from forms, and typing forms with them."""
