"""When to fire, the running daemon and its health; card import."""
