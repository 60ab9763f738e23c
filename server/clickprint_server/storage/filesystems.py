"""Telling a network file system, on which SQLite's write-ahead log is unsafe, from a local one."""

import re
from pathlib import Path

import sqlalchemy as sa

from clickprint.system import IS_POSIX
from clickprint_server.core.errors import RefusedError

_NETWORKED = re.compile(
    r"(fuse\.)?(nfs4?|cifs|smb3?|smbfs|afpfs|afs|9p|ceph|glusterfs|lustre|gpfs|beegfs|panfs|gfs2|ocfs2"
    r"|sshfs|davfs|webdav|s3fs|gcsfuse|rclone)"
)


def file_system_of(path: Path) -> str:
    """The type of the mount that holds a path, which need not exist yet."""
    if not IS_POSIX:
        # On Windows, a mapped drive resolves to its share.
        return "smb" if path.drive.startswith("\\\\") else ""
    import psutil

    mounts = [mount for mount in psutil.disk_partitions(all=True) if path.is_relative_to(mount.mountpoint)]
    # Of two on the same mount point, the later one lies on top.
    return sorted(mounts, key=lambda mount: len(mount.mountpoint))[-1].fstype if mounts else ""


def require_local(database: sa.URL) -> None:
    if database.drivername == "sqlite":
        path = Path(str(database.database)).resolve()
        if _NETWORKED.fullmatch(kind := file_system_of(path)):
            raise RefusedError(
                f"{path.parent} is on a network file system ({kind}), where SQLite can lose data; put the "
                "folder on a local disk, or use PostgreSQL."
            )
