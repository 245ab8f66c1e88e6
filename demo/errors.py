"""The demo's one kind of failure."""


class DemoError(Exception):
    """Ends the demo with a message for the user."""
