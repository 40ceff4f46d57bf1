"""Fitting leaf temperature to hyperspectral cubes, from pairs of cubes and thermal pictures."""
