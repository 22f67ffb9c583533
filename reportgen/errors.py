"""The error that users are meant to see."""


class InputError(Exception):
    """Bad usage or input. The message names the cause in a line or two; the command line exits with status 2."""
