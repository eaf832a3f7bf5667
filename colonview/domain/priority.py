"""Background work gives way to the window."""

import os
import sys
import threading
from contextlib import suppress
from pathlib import Path

import psutil

_NICENESS = 19
_THREAD_NICENESS = 10
"""Well below the window's thread, and well above any worker."""


def give_way() -> None:
    """Call it first in a worker, since threads inherit the priority of the one that starts them."""
    psutil.Process().nice(getattr(psutil, "BELOW_NORMAL_PRIORITY_CLASS", _NICENESS))
    if sys.platform == "linux":
        with suppress(OSError):
            # Its core then counts as free when one of the window's threads wakes.
            os.sched_setscheduler(0, os.SCHED_IDLE, os.sched_param(0))
            # Linux can give each detached group an equal share, whatever its processes' niceness.
            if os.getsid(0) == os.getpid():
                Path("/proc/self/autogroup").write_text(str(_NICENESS))


def let_the_window_go_first() -> None:
    """For one of its own threads, and those that it starts. Only Linux has a niceness for each."""
    if sys.platform == "linux":
        with suppress(OSError):
            os.setpriority(os.PRIO_PROCESS, threading.get_native_id(), _THREAD_NICENESS)
