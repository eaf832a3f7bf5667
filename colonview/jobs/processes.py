"""Starting another Python process, alike on every system."""

import subprocess
import sys

NO_CONSOLE = getattr(subprocess, "CREATE_NO_WINDOW", 0)
"""For `creationflags`: on Windows, a console would otherwise flash up."""
OWN_GROUP = getattr(subprocess, "CREATE_NEW_PROCESS_GROUP", 0)


def module_command(module: str, *arguments: str, python: str = sys.executable) -> list[str]:
    """With -P, nothing in a project's folders can be imported. The fault handler names a crash."""
    return [python, "-P", "-X", "faulthandler", "-m", module, *arguments]
