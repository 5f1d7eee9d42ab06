"""Keeping two runs from writing to one place."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from filelock import FileLock, Timeout


@contextmanager
def exclusive(lock_file: Path, guarded: object) -> Iterator[None]:
    """Hold a lock for the block, or refuse. The system frees the lock of a run that is killed."""
    lock = FileLock(lock_file, timeout=0)
    try:
        lock.acquire()
    except Timeout:
        raise RuntimeError(
            f"Another run is writing to {guarded}. Wait until it ends, or name another path."
        ) from None
    try:
        yield
    finally:
        with suppress(OSError):  # Windows deletes no open file, and filelock does it there.
            lock_file.unlink()
        lock.release()
