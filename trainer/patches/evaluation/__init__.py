"""Measuring an exported model on pictures that it has not seen."""
