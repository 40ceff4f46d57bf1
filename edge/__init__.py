"""Runs on the vehicle and on the ecologist's laptop, without torch."""
