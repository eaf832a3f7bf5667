"""Where colonview puts projects for which nobody named a folder."""

from pathlib import Path

import platformdirs


def demo_folder() -> Path:
    return platformdirs.user_data_path("colonview", appauthor=False) / "Demo"


def default_project_folder() -> Path:
    """For recordings opened without a project, so that their labels are kept too."""
    return platformdirs.user_documents_path() / "colonview" / "My recordings"
