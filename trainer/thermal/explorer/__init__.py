"""The mask explorer: a page for trying masks, bands and point pairs before a fit."""
