"""Errors whose message is written for the user, and shown without a traceback."""


class UserError(Exception):
    """Something that the user can put right; the message names the cause."""


class SetupError(UserError):
    """A wrong call or configuration: nothing can go on (exit status 2)."""


class UnreadableReport(ValueError):
    """The bytes are not a report, or not a possible one."""


class InputError(UserError):
    """One picture or file cannot be used: the rest goes on (exit status 1)."""
