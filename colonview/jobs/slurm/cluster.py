"""How to run jobs on a Slurm cluster, as plain data."""

import shlex
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

from colonview.domain.records import described


@dataclass(frozen=True, kw_only=True)
class Cluster:
    partition: str = described("", "By default, the cluster's own.")
    account: str = described("", "The account to charge, if one is needed.")
    gpus: str = described("1", "For each task: 0, 1, or such as a100:1.", pattern=r"^(\S+:)?\d+$")
    cpus: int = described(4, "Cores for each task.", ge=1, le=1024)
    memory: str = described("16G", "For each task, such as 16G.", pattern=r"(?i)^\d+[KMGT]?$")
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
        gpus = [f"--gres=gpu:{self.gpus}"] if int(self.gpus.rpartition(":")[2]) else []
        memory = self.memory.upper()
        return [*gpus, f"--cpus-per-task={self.cpus}", f"--mem={memory}", f"--time={self.time}"]


@dataclass(frozen=True)
class PathMap:
    folders: Mapping[Path, Path] = field(default_factory=dict)

    def __call__(self, path: Path) -> Path:
        """By the deepest folder that holds it."""
        for folder in (path, *path.parents):
            if folder in self.folders:
                return self.folders[folder] / path.relative_to(folder)
        return path
