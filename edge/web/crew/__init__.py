"""The crew's status page, served by a running survey."""
