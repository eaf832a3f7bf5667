"""Starting a worker that outlives whoever started it."""

import os
import subprocess
import sys
import threading

from colonview.jobs.folder import QUEUED, JobFolder

_DETACHED_ON_WINDOWS = getattr(subprocess, "DETACHED_PROCESS", 0)
# By default, torch's threads spin for milliseconds while they wait for each other. That makes a job
# tens of times slower whenever the window, or anything else, needs one of the cores.
BRIEF_SPINNING = {"GOMP_SPINCOUNT": "2000", "KMP_BLOCKTIME": "0"}


def launch_locally(job: JobFolder) -> None:
    job.cancel_request.unlink(missing_ok=True)
    job.beat(None)
    job.report(state=QUEUED, error="", needs_weights=False)
    with job.log.open("ab") as log:
        worker = subprocess.Popen(
            # -P: nothing in a project's folders can be imported.
            [sys.executable, "-P", "-m", "colonview_training", str(job.path)],
            stdin=subprocess.DEVNULL,
            stdout=log,
            stderr=log,
            env={**BRIEF_SPINNING, **os.environ, "HF_HUB_DISABLE_TELEMETRY": "1"},
            start_new_session=True,
            creationflags=_DETACHED_ON_WINDOWS,
        )
    job.beat(worker.pid)
    threading.Thread(target=worker.wait, daemon=True).start()
