"""JPEG to patches to scores."""
