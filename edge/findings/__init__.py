"""Stands, coverage, audit and change, derived from surveys."""
