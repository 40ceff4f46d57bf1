"""Local web pages: the review app and the crew's status page, on one guarded server."""
