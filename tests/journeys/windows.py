"""A stand-in for Windows: run commands in a process that lacks what Windows lacks, and refuses what it does.

It follows Python's notes on availability, and Microsoft's on naming, sharing and text mode. It cannot show
backslashes, drives or names that ignore case. Each line of standard input is a command's arguments as JSON,
and is answered by a line with its status and output.
"""

import builtins
import errno
import fcntl
import io
import json
import os
import re
import shutil
import signal
import sys
from contextlib import redirect_stderr, redirect_stdout, suppress
from pathlib import Path

MODULES = ["fcntl", "grp", "gunicorn", "pty", "pwd", "resource", "syslog", "termios", "tty"]
NAMES = {
    os: "chown fchmod fchown fork getegid geteuid getgid getuid killpg nice O_DIRECTORY",
    signal: "SIGALRM SIGCHLD SIGHUP SIGKILL SIGQUIT SIGUSR1",
}
RESERVED = re.compile(r"(?i)(con|prn|aux|nul|(com|lpt)\d)(\..*)?|.*[^.][. ]")
_open, _os_open, _read, _fsync = io.open, os.open, os.read, os.fsync
_in_text_mode = set()


def open_text_as_windows(
    file, mode="r", buffering=-1, encoding=None, errors=None, newline=None, *rest, **more
):
    if "b" not in mode:
        encoding = "cp1252" if encoding in (None, "locale") else encoding
        newline = "\r\n" if newline is None and "r" not in mode else newline
    return _open(file, mode, buffering, encoding, errors, newline, *rest, **more)


def os_open(path, flags, *rest, **more):
    if Path(path).is_dir() and not flags & os.O_TMPFILE == os.O_TMPFILE:
        raise PermissionError(errno.EACCES, "Windows opens no folder", path)
    descriptor = _os_open(path, flags, *rest, **more)
    is_text = not flags & os.O_BINARY and Path(path).is_file()
    (_in_text_mode.add if is_text else _in_text_mode.discard)((descriptor, os.fstat(descriptor).st_ino))
    return descriptor


def read(descriptor, size):
    assert (descriptor, os.fstat(descriptor).st_ino) not in _in_text_mode, "Windows would read this as text"
    return _read(descriptor, size)


def fsync(descriptor):
    if fcntl.fcntl(descriptor, fcntl.F_GETFL) & os.O_ACCMODE == os.O_RDONLY:
        raise OSError(errno.EBADF, "Windows syncs only what is open for writing")


def held_files():
    """Those that are open or mapped, by Python or by a library."""
    held = {line.split(maxsplit=5)[-1] for line in Path("/proc/self/maps").read_text("utf-8").splitlines()}
    for link in Path("/proc/self/fd").iterdir():
        with suppress(OSError):
            held.add(str(link.readlink()))
    return held


def audit(event, arguments):
    if event not in ("open", "os.mkdir", "os.remove", "os.rename"):
        return
    named = arguments[: 2 if event == "os.rename" else 1]
    for path in (Path(os.fsdecode(path)) for path in named if not isinstance(path, int)):
        if set(path.name) & set('<>:"|?*\\') or RESERVED.fullmatch(path.name):
            raise OSError(errno.EINVAL, "Windows has no such name", str(path))
        if event in ("os.remove", "os.rename") and str(path.resolve()) in held_files():
            # Not an OSError, which a caller might ignore.
            raise AssertionError(f"Windows would not remove or replace {path}, which is open")


def become_windows():
    sys.modules.update(dict.fromkeys(MODULES))
    for module, names in NAMES.items():
        for name in names.split():
            delattr(module, name)
    os.O_BINARY = os.O_NOCTTY  # any flag that does nothing to a file
    io.open = builtins.open = open_text_as_windows
    os.open, os.read, os.fsync = os_open, read, fsync
    shutil._use_fd_functions = False
    shutil._rmtree_impl = shutil._rmtree_unsafe
    sys.addaudithook(audit)


def run(arguments):
    from clickprint_server.cli import main

    out = io.TextIOWrapper(io.BytesIO(), "cp1252", write_through=True)
    with redirect_stdout(out), redirect_stderr(out):
        return main(arguments), out.buffer.getvalue().decode()


if __name__ == "__main__":
    become_windows()
    for line in sys.stdin:
        print(json.dumps(run(json.loads(line))), flush=True)
