"""Builds, measures and exports the models, offline."""
