"""Hyperspectral cubes, predicted leaf temperature and stress."""
