"""The review app: routes that put findings on the wire, and the page that shows them."""
