import os

import pytest
from hypothesis import settings

from colonview.services.jobs import Jobs
from colonview.services.recordings import Details, add_recordings
from colonview.services.workspace import Workspace

os.environ.setdefault("QT_QPA_PLATFORM", "offscreen")
settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def clip(tmp_path_factory):
    """100 numbered frames at 25 a second."""
    from tests.support.clips import write_clip

    return write_clip(tmp_path_factory.mktemp("clips") / "clip.mp4")


@pytest.fixture
def workspace(tmp_path):
    with Workspace.create(tmp_path / "project") as made:
        yield made
        for job_id in Jobs(made).ids():
            Jobs(made).cancel(job_id)


@pytest.fixture
def recording(workspace, clip):
    return add_recordings(workspace, [clip], Details()).added[0]


@pytest.fixture(scope="session")
def random_weights(tmp_path_factory):
    """A local weights file, so that most tests need no download."""
    import safetensors.torch
    import timm
    import torch

    torch.manual_seed(0)
    path = tmp_path_factory.mktemp("weights") / "random.safetensors"
    safetensors.torch.save_file(timm.create_model("resnet18").state_dict(), path)
    return path


@pytest.fixture
def tiny(random_weights):
    """Settings with which a job takes seconds."""
    return {"encoder": str(random_weights), "picture_size": 64, "steps": 60, "device": "cpu"}


@pytest.fixture
def run(capsys):
    """Run a command, and give its exit status, stdout and stderr."""
    from colonview.cli.main import main

    def run(*arguments):
        with pytest.raises(SystemExit) as ending:
            main([str(each) for each in arguments])
        return ending.value.code, *capsys.readouterr()

    return run
