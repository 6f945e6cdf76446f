"""The reltask command, and the entry points that the rules call."""
