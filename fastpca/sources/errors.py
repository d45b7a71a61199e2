"""The error that files and tables share."""


class Unreadable(ValueError):
    """A file is not what it should be. The message names it."""
