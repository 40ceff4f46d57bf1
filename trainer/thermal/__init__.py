"""Leaf temperature from a hyperspectral cube."""
