"""Making a moved, copied or restored deployment the successor of the one that it came from."""

from contextlib import ExitStack
from pathlib import Path

from clickprint_server.core.errors import RefusedError
from clickprint_server.core.settings import Deployment
from clickprint_server.operations.backups.restore import collectors_stopped
from clickprint_server.operations.opening import connected
from clickprint_server.services.recovery.startup import require_same_keys
from clickprint_server.storage import mirroring, stores
from clickprint_server.storage.keys import KeyStore, current_keys
from clickprint_server.storage.ownership import current_ownership


def take_over(root: Path) -> None:
    """Take the keys' backup, the backup folder and an outside database, with all that they have recorded."""
    with connected(Deployment.open(root)), collectors_stopped(current_keys()), ExitStack() as stack:
        keys = current_keys()
        require_same_keys()
        foreign = [copy for copy in stores.key_copies() if current_ownership().rival_at(copy)]
        for folder in {owner.folder for owner in stores.rivals()}:
            if (theirs := _keys_in(Path(folder))) and not theirs.folder.samefile(keys.folder):
                try:
                    stack.enter_context(collectors_stopped(theirs))
                except RefusedError:
                    raise RefusedError(
                        f"The deployment in {folder} is still in use; stop it first."
                    ) from None
                foreign.append(theirs.folder)
        for copy in foreign:
            mirroring.refuse_forks(copy, keys.folder)
        for copy in foreign:
            # Somebody may have withdrawn from the original since this copy was made.
            mirroring.copy_folder(copy, keys.folder)
        stores.take_all()


def _keys_in(root: Path) -> KeyStore | None:
    """The keys of the original, if it is still on this machine."""
    try:
        keys = KeyStore(Deployment.open(root).keys_dir)
        return keys if keys.fingerprint == current_keys().fingerprint else None
    except (RefusedError, OSError):
        return None
