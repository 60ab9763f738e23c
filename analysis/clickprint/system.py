"""What differs between POSIX systems and Windows: locks between processes, and quoting for the shell."""

import hashlib
import os
import shlex
import subprocess
import tempfile
import warnings
from collections.abc import Iterator
from contextlib import AbstractContextManager, closing, contextmanager
from pathlib import Path

try:
    import fcntl

    IS_POSIX = True
except ImportError:
    IS_POSIX = False

_PRIVATE = 0o600


def locked(path: Path, *, shared: bool = False, wait: bool = True) -> AbstractContextManager[bool]:
    """Hold a lock that ends with its holder. Without ``wait``, the value says whether it was free.

    A collector needs ``flock``, whose waiters wake at once and whose locks pass to forked workers.
    """
    if IS_POSIX:
        return _flock(path, os.O_RDWR | os.O_CREAT, shared, wait)
    return _portable_lock(path, shared, wait)


def locked_folder(folder: Path) -> AbstractContextManager[bool]:
    """As `locked` without waiting, for a folder, in which it leaves nothing."""
    if IS_POSIX:
        return _flock(folder, os.O_RDONLY, shared=False, wait=False)
    # Windows cannot open a folder, so one of the user's temporary files stands for it.
    name = hashlib.sha256(os.fsencode(os.path.normcase(folder.resolve()))).hexdigest()[:32]
    return _portable_lock(Path(tempfile.gettempdir(), f"clickprint-{name}.lock"), shared=False, wait=False)


@contextmanager
def _flock(path: Path, flags: int, shared: bool, wait: bool) -> Iterator[bool]:
    descriptor, mode = os.open(path, flags, _PRIVATE), fcntl.LOCK_SH if shared else fcntl.LOCK_EX
    try:
        try:
            fcntl.flock(descriptor, mode if wait else mode | fcntl.LOCK_NB)
            is_ours = True
        except BlockingIOError:
            is_ours = False
        yield is_ours
    finally:
        os.close(descriptor)


@contextmanager
def _portable_lock(path: Path, shared: bool, wait: bool) -> Iterator[bool]:
    with warnings.catch_warnings(action="ignore"):  # about its FileLock, which is not used here
        from filelock import ReadWriteLock, Timeout

    path.touch(_PRIVATE)
    with closing(ReadWriteLock(path, is_singleton=False)) as lock:
        try:
            (lock.acquire_read if shared else lock.acquire_write)(blocking=wait)
            is_ours = True
        except Timeout:
            is_ours = False
        yield is_ours


def quoted(argument: str | Path) -> str:
    """An argument as it is typed in this system's shell. Windows' cmd knows no single quotes."""
    return shlex.quote(str(argument)) if IS_POSIX else subprocess.list2cmdline([argument])
