"""The room that a project's proxies take."""

import shutil
from contextlib import suppress

from colonview.domain.errors import ColonviewError
from colonview.domain.recording import Recording
from colonview.media.opening import STREAMS, UNWRAPPED
from colonview.media.proxy import PROXIES
from colonview.media.proxy_process import make_room, size_of
from colonview.services.workspace import Workspace

GIGABYTE = 10**9
MOST_GIGABYTES = 100_000
_LIMIT, _USUAL_GIGABYTES = "copies.limit_gb", 20


def proxies_limit(workspace: Workspace) -> int:
    """In bytes."""
    return int(workspace.database.setting(_LIMIT, _USUAL_GIGABYTES) * GIGABYTE)


def proxies_size(workspace: Workspace) -> int:
    return size_of(workspace.cache / PROXIES) + size_of(workspace.cache / STREAMS)


def limit_proxies(workspace: Workspace, gigabytes: float) -> None:
    if not 0 <= gigabytes <= MOST_GIGABYTES:
        raise ColonviewError(f"The limit must be from 0 to {MOST_GIGABYTES:,} GB.")
    workspace.database.set_setting(_LIMIT, gigabytes)
    make_room(workspace.cache, proxies_limit(workspace))


def clear_proxies(workspace: Workspace) -> None:
    """A salvaged video stays, because the neighbour that it needed may have gone."""
    shutil.rmtree(workspace.cache / PROXIES, ignore_errors=True)
    _delete_streams(workspace, f"*{UNWRAPPED}")


def forget_proxies(workspace: Workspace, removed: Recording) -> None:
    """Leave none of a removed recording's pictures in the project."""
    shutil.rmtree(workspace.cache / PROXIES / removed.digest, ignore_errors=True)
    kept = {part.fingerprint for each in workspace.recordings.all() for part in each.parts}
    for digest in {part.fingerprint for part in removed.parts} - kept:
        _delete_streams(workspace, f"{digest}*")


def _delete_streams(workspace: Workspace, pattern: str) -> None:
    for file in (workspace.cache / STREAMS).glob(pattern):
        with suppress(OSError):
            file.unlink()
