import os
from datetime import UTC, datetime, timedelta

import pytest

from colonview.domain.errors import ColonviewError, DamagedProjectError
from colonview.domain.prediction import Prediction
from colonview.services.labels import examining
from colonview.services.labels.editing import Editor
from colonview.services.project.backups import back_up, backups, is_due, open_checked
from tests.support.courses import add_course, written
from tests.support.kills import kill_repeatedly

NOON = datetime(2030, 1, 1, 12, tzinfo=UTC)


def test_a_kill_at_any_moment_loses_no_confirmed_edit(tmp_path):
    assert kill_repeatedly(tmp_path, 12)[0] > 0


def test_a_full_disk_is_named_and_the_edit_is_not_half_stored(workspace):
    editor = Editor(workspace, case := add_course(workspace, "case", "caecum 9"))
    workspace.database.rows("PRAGMA max_page_count = 1")
    with pytest.raises(ColonviewError, match="The disk is full"):
        examining.record(editor, {"notes": "x" * 4000})
    assert workspace.entries(case) == {}
    workspace.database.rows("PRAGMA max_page_count = 100000")
    assert editor.undo().summary == "Label"


def test_backups_follow_changes_and_thin_out_to_one_a_day(workspace):
    editor = Editor(workspace, add_course(workspace, "case", "caecum 9"))
    for hours in range(0, 20 * 24, 8):
        back_up(workspace, last := NOON + timedelta(hours=hours))
    made = backups(workspace.folder)
    assert len({time.date() for time in made.values()}) == 14 < len(made) <= 20
    assert not is_due(workspace, last + timedelta(days=1))
    os.utime(next(iter(made)), (0, 0))
    editor.undo()
    assert [is_due(workspace, last + timedelta(minutes=n)) for n in (9, 10)] == [False, True]


@pytest.mark.parametrize("harm", ["overwritten", "emptied", "cut short", "a page lost", "deleted"])
def test_damage_is_noticed_on_opening_and_the_latest_sound_backup_comes_back(workspace, run, harm):
    add_course(workspace, "case", "caecum 9")
    back_up(workspace, NOON)
    back_up(workspace, NOON + timedelta(hours=1))
    next(iter(backups(workspace.folder))).write_text("rubbish " * 100)
    later = add_course(workspace, "later", "rectum 9")
    workspace.predictions.save(
        "guess", later.id, Prediction.from_spans(9, workspace.segments(later).spans)
    )
    page = workspace.database.value("SELECT rootpage FROM sqlite_master WHERE name = 'spans'")
    file, whole = workspace.database.path, workspace.database.path.read_bytes()
    file.unlink()
    if harm != "deleted":
        holed = whole[: 4096 * (page - 1)] + bytes(4096) + whole[4096 * page :]
        contents = {"overwritten": b"x" * 999, "emptied": b"", "cut short": whole[:9000]}
        file.write_bytes(contents.get(harm, holed))
    with pytest.raises(DamagedProjectError, match="colonview restore"):
        open_checked(workspace.folder)
    assert run("restore", workspace.folder)[0] == 0
    assert len(list(workspace.folder.glob("backups/replaced-*"))) == (harm != "deleted")
    with open_checked(workspace.folder) as again:
        assert [written(again.segments(each)) for each in again.recordings.all()] == ["caecum 9"]
        assert again.predictions.names(add_course(again, "stranger", "- 9").id) == []
