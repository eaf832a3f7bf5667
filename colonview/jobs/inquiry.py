"""A quick question to the training package, in a process of its own to keep torch out of this."""

import json
import subprocess
import sys

from colonview.domain.errors import ColonviewError
from colonview.domain.files import Document
from colonview.jobs.local import PYTHON_FLAGS


def ask_training_stack(module: str, question: Document) -> Document:
    done = subprocess.run(
        [sys.executable, *PYTHON_FLAGS, "-m", f"colonview_training.{module}"],
        input=json.dumps(question),
        capture_output=True,
        text=True,
        check=False,
    )
    if done.returncode:
        raise ColonviewError(done.stderr.strip().rpartition("\n")[2])
    return dict(json.loads(done.stdout))
