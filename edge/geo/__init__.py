"""Fixes, distances and tracks."""
