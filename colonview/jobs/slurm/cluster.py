"""How to run jobs on a Slurm cluster, as plain data."""

import os
import shlex
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

from colonview.domain.records import described

NO_MEMORY = "none"
_SAME_RESOURCE = {
    "--gres": ("--gres", "--gpus", "--gpus-per-node", "--gpus-per-task", "-G"),
    "--cpus-per-task": ("--cpus-per-task", "--cpus-per-gpu", "-c"),
    "--mem": ("--mem", "--mem-per-cpu", "--mem-per-gpu"),
    "--time": ("--time", "-t"),
}
"""sbatch refuses most pairs of these."""


@dataclass(frozen=True, kw_only=True)
class Cluster:
    partition: str = described("", "By default, the cluster's own.")
    account: str = described("", "The account to charge, if one is needed.")
    gpus: str = described("1", "For each task: 0, 1, or such as a100:1.", pattern=r"^(\S+:)?\d+$")
    cpus: int = described(4, "Cores for each task.", ge=1, le=1024)
    memory: str = described(
        "16G",
        "For each task, such as 16G; none leaves it to the cluster.",
        pattern=r"(?i)^(\d+[KMGT]?|none)$",
    )
    time: str = described(
        "4:00:00", "A task's limit; it then resumes.", pattern=r"^(\d+-)?\d+(:\d+){0,2}$"
    )
    at_once: int = described(8, "The most tasks side by side.", ge=1, le=1000)
    python: str = described("", "The nodes' interpreter. By default, this one.")
    paths: str = described("", "HERE=THERE for folders that nodes see elsewhere; join with ;")
    options: str = described("", "More for sbatch, such as --qos=long.")

    def path_map(self) -> "PathMap":
        """Raises `ValueError` where `paths` is not pairs of absolute paths."""
        pairs = [text.split("=") for text in self.paths.split(";") if text.strip()]
        folders = {Path(here.strip()): Path(there.strip()) for here, there in pairs}
        if not all(each.is_absolute() for pair in folders.items() for each in pair):
            raise ValueError(self.paths)
        return PathMap(folders)

    def where(self) -> list[str]:
        """The options of sbatch that every submission takes."""
        named = {"partition": self.partition, "account": self.account}
        return [f"--{key}={v}" for key, v in named.items() if v] + shlex.split(self.options)

    def resources(self) -> list[str]:
        """What a task asks for, less whatever `options` or sbatch's own variables ask for."""
        wanted = {
            "--gres": f"gpu:{self.gpus}" if int(self.gpus.rpartition(":")[2]) else "",
            "--cpus-per-task": self.cpus,
            "--mem": "" if self.memory.lower() == NO_MEMORY else self.memory.upper(),
            "--time": self.time,
        }
        given = {
            word.partition("=")[0] if word.startswith("--") else word[:2]
            for word in shlex.split(self.options)
        }
        if os.environ.keys() & {"SBATCH_MEM_PER_CPU", "SBATCH_MEM_PER_GPU"}:
            given.add("--mem")
        return [f"{k}={v}" for k, v in wanted.items() if v and given.isdisjoint(_SAME_RESOURCE[k])]


@dataclass(frozen=True)
class PathMap:
    folders: Mapping[Path, Path] = field(default_factory=dict)

    def __call__(self, path: Path) -> Path:
        """By the deepest folder that holds it."""
        for folder in (path, *path.parents):
            if folder in self.folders:
                return self.folders[folder] / path.relative_to(folder)
        return path
