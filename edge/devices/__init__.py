"""Cameras and GPS receivers, and their simulated twins."""
