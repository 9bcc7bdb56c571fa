"""Other libraries' errors, as a part of ours."""


def first_line(error: Exception) -> str:
    """The cause, without the advice and request details that follow it."""
    return str(error).strip().partition("\n")[0]
