"""The ways in which a task fails without raising an error of its own."""


class OutOfTime(TimeoutError):
    """The deadline of the whole run has come."""

    def __init__(self, message: str = "the time was used up") -> None:
        super().__init__(message)


class WorkerDied(RuntimeError):
    """A task ended the process that ran it."""

    def __init__(self, message: str = "the worker died, perhaps for lack of memory") -> None:
        super().__init__(message)


def too_slow(seconds: float) -> TimeoutError:
    """The error of a task that overran its own limit."""
    return TimeoutError(f"took longer than {seconds:.3g} s")


def describe_error(error: Exception) -> str:
    """Why a task failed, in one line."""
    kind = "timeout" if isinstance(error, TimeoutError) else f"error: {type(error).__name__}"
    return " ".join(f"{kind}: {error}".split())[:300]
