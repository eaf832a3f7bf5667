"""Results that arrive nearest the playhead first, from one encoding for all models."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from colonview.domain.prediction import Prediction
from colonview.domain.spans import FrameRange
from colonview.services.jobs.attention import tell_jobs
from colonview.services.jobs.learning import start_training
from colonview.services.jobs.predicting import predict_current
from colonview.services.jobs.running import Jobs
from colonview.services.labels.editing import Editor
from colonview.services.models.recipes import resolve_settings
from colonview.services.models.starters import starters
from colonview_training.detecting import streaming
from colonview_training.features import ordering
from colonview_training.features.encoder import Encoder
from colonview_training.job_context import JobContext


@given(st.integers(1, 200), st.lists(st.integers(-5, 2000), min_size=1, max_size=30))
def test_each_batch_comes_once_wherever_the_playhead_goes(count, places):
    path = iter(np.repeat(places, 7))
    order = list(ordering.nearest_first(np.arange(count) * 8, lambda: next(path, 0), 8))
    assert sorted(order) == list(range(count))
    assert order[0] == np.clip(places[0] // 8, 0, count - 1)


def test_a_jump_of_the_playhead_is_followed_at_once():
    playhead = [4000]
    order = ordering.nearest_first(np.arange(1000) * 8, lambda: playhead[0], 8)
    assert [next(order) for _ in range(20)] == [*range(500, 516), *range(484, 488)]
    playhead[0] = 80
    assert [next(order) for _ in range(3)] == [10, 11, 12]


@pytest.fixture
def started(spotted, monkeypatch):
    spotted.install_starter(monkeypatch)
    return spotted


def test_the_open_recording_is_predicted_first_and_outwards_from_the_playhead(started, monkeypatch):
    workspace, publish, shown = started.workspace, JobContext.publish, []
    first, second = (started.add_study(name, labelled=False) for name in "ab")

    def watch(context, recording, prediction):
        publish(context, recording, prediction)
        Jobs(workspace).status(context.job.id)
        stored: Prediction = workspace.predictions.load("starter-capsule", recording.id)
        shown.append((recording.name, stored))
        assert workspace.predictions.is_finished("starter-capsule", recording.id) != stored.coarse

    monkeypatch.setattr(JobContext, "publish", watch)
    monkeypatch.setattr(ordering, "_FIRST_RING", 8)
    for pause in ("FIRST_SECONDS", "_LEAST_SECONDS", "_PATIENCE"):
        monkeypatch.setattr(streaming, pause, 0)
    tell_jobs(workspace, second, 18)
    Jobs(workspace).wait(predict_current(workspace, [first, second]).jobs[0]).finished()
    assert [name for name, _ in shown] == ["b"] * 5 + ["a"] * 5
    known = [np.flatnonzero(np.isfinite(each.curve("polyp"))).tolist() for _, each in shown]
    assert known[:2] == [[*range(16, 24)], [*range(8, 24)]]
    early, final = shown[0][1], shown[4][1]
    assert (early.coarse, final.coarse) == (True, False)
    assert early.curve("bleeding")[18:22] == pytest.approx(final.curve("bleeding")[18:22], abs=0.02)
    assert early.heat_map("bleeding", 19).hottest == final.heat_map("bleeding", 19).hottest


def test_a_new_segment_model_encodes_as_the_starters_do(real_starters):
    ours, theirs = resolve_settings({})[0], starters()[1].settings
    for name in (
        "encoder",
        "picture_size",
        "patches",
        "field_only",
        "circular_mask",
        "sample_rate",
    ):
        assert getattr(ours, name) == getattr(theirs, name)


def test_a_frame_is_encoded_once_for_findings_and_segments(started, monkeypatch):
    workspace, study = started.workspace, started.add_study("a", labelled=False)
    Jobs(workspace).wait(predict_current(workspace, [study]).jobs[0]).finished()
    for label, start in (("stomach", 0), ("colon", 15)):
        Editor(workspace, study).label(label, FrameRange(start, 30))
    monkeypatch.setattr(Encoder, "__call__", None)
    asked = {
        "encoder": started.settings["encoder"],
        "picture_size": 96,
        "patches": True,
        "steps": 3,
    }
    job = start_training(workspace, asked | {"model": "colontcn"}, kind="capsule")
    model = Jobs(workspace).wait(job).finished().model
    assert len(workspace.predictions.load(model, study.id).frames) == 30
