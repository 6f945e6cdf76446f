"""The reltask command."""
