"""Choosing pytest's tests: `source` reads the code, and `traces` what earlier runs touched."""
