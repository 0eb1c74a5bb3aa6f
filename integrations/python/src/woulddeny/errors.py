"""The error that the command line reports without a traceback."""


class UsageError(Exception):
    """Something that the user can fix; the message says how."""
