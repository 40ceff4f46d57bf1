"""Labelled pictures: reading them, rasterising their labels and splitting them."""
