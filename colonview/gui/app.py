"""Starting the window."""

import ctypes
import gc
import platform
import signal
from pathlib import Path

from PySide6.QtWidgets import QApplication

from colonview.gui.main_window import MainWindow
from colonview.gui.mishaps import Mishaps
from colonview.gui.theme import apply_theme
from colonview.services.places import log_file

_ARENA_MAX = -8


def _share_one_heap() -> None:
    """glibc gives each decoding thread a heap, which keeps every picture's room once it is free."""
    if platform.libc_ver()[0] == "glibc":
        ctypes.CDLL(None).mallopt(_ARENA_MAX, 1)


def start() -> MainWindow:
    """The window, not yet shown, of an application that exists."""
    application = QApplication.instance()
    assert isinstance(application, QApplication)
    application.setOrganizationName("colonview")
    application.setApplicationName("colonview")
    apply_theme(application)
    _share_one_heap()
    gc.freeze()  # Or each full collection would look through every module, and stall a frame.
    return MainWindow()


def run(path: Path | None) -> int:
    application = QApplication.instance() or QApplication(["colonview"])
    # Every edit is already on disk, so Ctrl+C at the terminal may simply end the program.
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    window = start()
    if path:
        window.open_paths([path])
    Mishaps(window, log_file())
    window.show()
    return application.exec()
