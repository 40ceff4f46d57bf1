"""Checks of the rig before setting off."""
