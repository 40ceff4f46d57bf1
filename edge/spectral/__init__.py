"""Hyperspectral cubes, the plant mask, predicted leaf temperature and the stress call."""
