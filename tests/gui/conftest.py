import pytest
from PySide6.QtCore import QSettings

from colonview.gui import main_window
from colonview.gui.theme import apply_theme
from tests.support.window import User


@pytest.fixture(scope="session", autouse=True)
def themed(qapp, tmp_path_factory):
    QSettings.setDefaultFormat(QSettings.Format.IniFormat)
    folder = str(tmp_path_factory.mktemp("settings"))
    QSettings.setPath(QSettings.Format.IniFormat, QSettings.Scope.UserScope, folder)
    qapp.setOrganizationName("colonview-tests")
    apply_theme(qapp)


@pytest.fixture(autouse=True)
def private_default_project(monkeypatch, tmp_path):
    monkeypatch.setattr(main_window, "default_project_folder", lambda: tmp_path / "default")


@pytest.fixture
def user(qtbot, workspace, recording):
    return User(qtbot, workspace.folder)
