"""Errors whose remedy is put in the caller's terms."""


class InputError(ValueError):
    """Raised with a problem, its remedy in Python, and its remedy on the command line."""

    def __str__(self) -> str:
        return f"{self.args[0]} {self.args[1]}"

    @property
    def for_command_line(self) -> str:
        return f"{self.args[0]} {self.args[2]}"
