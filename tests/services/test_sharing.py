from contextlib import closing
from fractions import Fraction

import av
import numpy as np
import pandas as pd
import pytest
from PIL import Image

from colonview.domain.errors import ColonviewError
from colonview.domain.field import Field
from colonview.domain.prediction import Prediction
from colonview.domain.spans import FrameRange, Span
from colonview.services.exchange.sharing import Share
from colonview.services.labels.laying import lay_over
from colonview.services.recordings.adding import Details, add_recordings
from colonview.services.recordings.field import set_field
from tests.support.clips import Recipe, number_on, write_clip
from tests.support.courses import track, written
from tests.support.exchange import import_file

COURSE = "outside 10, caecum 20, outside 5, ascending 15, caecum 10, - 40"


@pytest.fixture
def labelled(workspace, recording):
    lay_over(workspace, {recording: [*track(COURSE).spans, Span(28, 38, "polyp", "findings")]}, "")
    return set_field(workspace, recording, None)


def numbers_in(path):
    with av.open(str(path)) as container:
        return [number_on(frame.to_ndarray(format="rgb24")) for frame in container.decode(video=0)]


@pytest.mark.parametrize(
    "recipe",
    [Recipe(rate=Fraction(30000, 1001)), Recipe(ticks=(*range(0, 350, 7), *range(350, 400)))],
)
def test_a_clip_leaves_out_the_outside_and_its_labels_stay_on_their_pictures(
    workspace, tmp_path, recipe
):
    (case,) = add_recordings(
        workspace, [write_clip(tmp_path / "Jane Doe.mkv", recipe)], Details()
    ).added
    lay_over(workspace, {case: [*track(COURSE).spans, Span(28, 38, "polyp", "findings")]}, "")
    case = set_field(workspace, case, None)
    video, labels = Share(workspace, case, FrameRange(5, 56)).write(tmp_path / "out")
    assert numbers_in(video) == (kept := [*range(10, 30), *range(35, 56)])
    assert not any(b"Jane" in each.read_bytes() or "Jane" in each.name for each in (video, labels))
    with av.open(str(video)) as container:
        assert len(container.streams) == 1
        assert set(container.metadata) <= {"major_brand", "minor_version", "compatible_brands"}
    (copy,) = add_recordings(workspace, [video], Details()).added
    import_file(workspace, labels)
    assert written(workspace.segments(copy)) == "caecum 20, ascending 15, caecum 6"
    assert [span.frames for span in workspace.spans(copy, "findings")] == [(18, 23)]
    old, new = (np.diff(workspace.recordings.timestamps(each).edges) for each in (case, copy))
    assert np.abs(old[kept] - new)[:-1].max() < 20_000


def test_all_but_the_field_is_black_and_so_are_its_corners(workspace, labelled, tmp_path):
    field = Field(20, 10, 140, 110, 30, 30)
    case = set_field(workspace, labelled, field)
    still, _ = Share(workspace, case, None, stills=True).write(tmp_path)
    picture = np.array(Image.open(still))
    with closing(workspace.reader(case)) as reader:
        original = reader.read(35)
    assert (picture[40:80, 20:140] == original[40:80, 20:140]).all()
    for part in (np.s_[:10], np.s_[:, :20], np.s_[110:], np.s_[:, 140:], np.s_[10:24, 20:34]):
        assert not picture[part].any()
        assert original[part].any()
    video, _ = Share(workspace, case, "caecum").write(tmp_path)
    with av.open(str(video)) as container:
        frames = [frame.to_ndarray(format="rgb24") for frame in container.decode(video=0)]
    assert (len(frames), max(each[:6].max() for each in frames) < 16, still.exists()) == (
        30,
        True,
        True,
    )


def test_a_predicted_outside_is_left_out_too_and_unlabelled_frames_are_warned_of(
    workspace, labelled
):
    guess = Prediction.from_spans(100, track("rectum 90, outside 10").spans)
    workspace.predictions.save("model", labelled.id, guess)
    share = Share(workspace, labelled, FrameRange(50, 100))
    assert share.clips[0].tolist() == list(range(50, 90))
    assert "no person has labelled as inside: 30" in share.describe()
    assert "nothing is blacked out" in share.describe()
    with pytest.raises(ColonviewError, match="nothing is left"):
        Share(workspace, labelled, FrameRange(0, 10))


def test_the_command_shows_a_preview_first(workspace, labelled, run, tmp_path):
    command = "share", workspace.folder, "clip", "--out", tmp_path / "out"
    assert "A person must still" in run(*command)[2]
    assert [each.name[-11:] for each in (tmp_path / "out").iterdir()] == ["preview.png"]
    video, labels = run(*command, "--yes")[1].splitlines()
    assert numbers_in(video) == [*range(10, 30), *range(35, 88)]
    assert pd.read_csv(labels)["author"].isna().all()
