"""The `trainer` command: parse, call, print."""
