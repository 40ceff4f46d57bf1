"""The patch classifier."""
