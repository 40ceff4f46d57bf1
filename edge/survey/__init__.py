"""The survey folder and all of its SQL."""
