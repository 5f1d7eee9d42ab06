"""Files that are whole or absent, and that say which format they are in."""

import json
import os
import secrets
import shutil
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from fspl_tpot.migrations import upgrade_document

PathLike = str | os.PathLike[str]
#: A disk without this much room is taken for full before any work is done.
_PROBE_BYTES = 256 * 1024


@contextmanager
def _scratch_folder(path: Path) -> Iterator[Path]:
    """Unlike a ``TemporaryDirectory``, it passes on the permissions of the folder that holds it."""
    folder = path.parent / f".fspl-{secrets.token_hex(6)}"
    try:
        folder.mkdir()
        yield folder
    except OSError as error:
        raise type(error)(f"Cannot write {path}: {error.strerror or error}.") from error
    finally:
        shutil.rmtree(folder, ignore_errors=True)


@contextmanager
def atomic_path(path: PathLike) -> Iterator[Path]:
    """Yield a scratch path with the same file name, which replaces ``path`` on success."""
    path = Path(path)
    with _scratch_folder(path) as folder:
        scratch = folder / path.name
        yield scratch
        with scratch.open("rb+") as written:
            os.fsync(written.fileno())
        if path.exists():
            shutil.copymode(path, scratch)
        scratch.replace(path)


def _given(paths: Sequence[PathLike | None]) -> list[PathLike]:
    """The paths without those of options that were left out."""
    return [path for path in paths if path]


def check_room(*paths: PathLike | None) -> None:
    """Refuse outputs on a full disk."""
    for path in _given(paths):
        with _scratch_folder(Path(path)) as folder:
            # Random bytes take up their room even on a disk that compresses.
            (folder / "probe").write_bytes(os.urandom(_PROBE_BYTES))


def check_writable(path: PathLike, *inputs: PathLike | None) -> None:
    """Refuse an output file that cannot be written or that is one of the ``inputs``."""
    path = Path(path)
    if path.is_dir():
        raise ValueError(f"Cannot write {path}: it is a folder.")
    if not path.parent.is_dir():
        raise ValueError(f"Cannot write {path}: the folder {path.parent} does not exist.")
    if path.exists() and not path.is_file():
        raise ValueError(f"Cannot write {path}: it is not an ordinary file.")
    if not os.access(path.parent, os.W_OK):
        raise ValueError(f"Cannot write {path}: permission denied in {path.parent}.")
    for source in _given(inputs):
        _check_apart_from_input(path, Path(source))


def _check_apart_from_input(path: Path, source: Path) -> None:
    if _is_same_file(path, source):
        raise ValueError(f"Cannot write {path}: it is an input. Choose another name.")
    if source.is_dir() and source.resolve() in path.resolve().parents:
        raise ValueError(f"Cannot write {path}: it would become a part of the input {source}.")


def _is_same_file(first: Path, second: Path) -> bool:
    if first.exists() and second.exists():
        # This also sees through hard links, and letter case on a disk that ignores it.
        return first.samefile(second)
    return first.resolve() == second.resolve()


def check_outputs(paths: Sequence[PathLike | None], *inputs: PathLike | None) -> None:
    """``check_writable`` for several outputs, which must also differ from each other."""
    outputs = _given(paths)
    resolved = [Path(path).resolve() for path in outputs]
    for path in outputs:
        check_writable(path, *inputs)
        if resolved.count(Path(path).resolve()) > 1:
            raise ValueError(f"Cannot write two outputs to {path}. Give each its own name.")


def write_document(
    path: PathLike, kind: str, version: int, content: dict[str, Any], *, indent: int | None = None
) -> None:
    """Write ``content`` as JSON, marked with its kind and format version."""
    document = {"format": f"fspl-tpot {kind}", "version": version, **content}
    with atomic_path(path) as scratch:
        scratch.write_text(json.dumps(document, indent=indent) + "\n", encoding="utf-8")


def read_document(path: PathLike, kind: str, version: int) -> dict[str, Any]:
    """Read what ``write_document`` wrote, in a format no newer than ``version``."""

    class Fields(dict[str, Any]):
        """An object of the document. Asking it for a field that it lacks names the file."""

        def __missing__(self, key: str) -> Any:
            raise ValueError(f"{path} is damaged: it lacks {key!r}.")

    try:
        document = json.loads(Path(path).read_bytes(), object_hook=Fields)
    except ValueError as error:
        raise ValueError(f"{path} is damaged or is not a {kind}: {error}") from error
    if not isinstance(document, dict) or document.get("format") != f"fspl-tpot {kind}":
        raise ValueError(f"{path} is not a {kind}.")
    if document["version"] > version:
        raise ValueError(
            f"{path} is in {kind} format {document['version']}, and this release reads up to "
            f"{version}. Upgrade fspl-tpot."
        )
    return upgrade_document(document, kind, Path(path))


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
        # Windows cannot delete an open file. There, filelock deletes it on release.
        with suppress(OSError):
            lock_file.unlink()
        lock.release()
