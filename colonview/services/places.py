"""Where colonview puts what nobody named a folder for."""

from pathlib import Path

import platformdirs


def demo_folder() -> Path:
    return platformdirs.user_data_path("colonview", appauthor=False) / "Demo"


def default_project_folder() -> Path:
    """For recordings opened without a project, so that their labels are kept too."""
    return platformdirs.user_documents_path() / "colonview" / "My recordings"


def log_file() -> Path:
    return platformdirs.user_log_path("colonview", appauthor=False) / "colonview.log"


def cluster_file() -> Path:
    return platformdirs.user_config_path("colonview", appauthor=False) / "slurm.json"
