"""Starting the window."""

import signal
from pathlib import Path

from PySide6.QtWidgets import QApplication

from colonview.gui.main_window import MainWindow
from colonview.gui.theme import apply_theme


def run(path: Path | None) -> int:
    application = QApplication(["colonview"])
    application.setOrganizationName("colonview")
    application.setApplicationName("colonview")
    apply_theme(application)
    # Every edit is already on disk, so Ctrl+C at the terminal may simply end the program.
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    window = MainWindow()
    if path:
        window.open_paths([path])
    window.show()
    return application.exec()
