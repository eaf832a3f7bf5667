"""The capsule heads: their scores on real frames, Retrain's time, and a whole study's scan."""

import tempfile
from pathlib import Path

import driving
import measuring
import numpy as np
import torch

from colonview.jobs.settings import HEADS, Settings
from colonview.services.jobs.learning import start_training
from colonview.services.jobs.running import Jobs
from colonview.services.recordings.adding import Details, add_recordings
from colonview.services.workspace import Workspace
from colonview_training.detecting.windows import scan, windows_at
from colonview_training.features.cache import FeatureRows
from colonview_training.networks.catalogue import build_network
from tests.support.exchange import import_file
from tests.support.shared import SHARED

WIDTH = 2048


def bleeding():
    """Real jobs, each in a process of its own, with the pretrained ResNet-50."""
    data, figures = SHARED / "data/capsule-bleeding", {}
    with tempfile.TemporaryDirectory() as scratch, Workspace.create(Path(scratch)) as workspace:
        add_recordings(
            workspace, sorted(filter(Path.is_dir, data.iterdir())), Details(kind="capsule")
        )
        import_file(workspace, data / "labels.csv", "spans")

        def train(**settings):
            status = Jobs(workspace).wait(
                start_training(workspace, settings | {"target": "bleeding"})
            )
            assert status.state == "finished", status.error
            return status.metrics

        for head in HEADS[::-1]:
            scores = train(model=head, protocol="5-fold")
            spread = scores["deviation"]
            figures[f"{head}_auc"] = f"{scores['auc']:.1f} ± {spread['auc']:.1f}"
            for level, value in scores["sensitivity_at_specificity"].items():
                deviation = spread["sensitivity_at_specificity"][level]
                figures[f"{head}_sensitivity_{level}"] = f"{value:.1f} ± {deviation:.1f}"
        figures["retrain_s"] = measuring.seconds(lambda: train(model="blstm"))
    return figures


def features_in(file, count):
    return FeatureRows(Path(file), WIDTH, np.arange(int(count), dtype=np.int32))


def scanning(file, count):
    head, features = build_network(WIDTH, 1, Settings(model="blstm")), features_in(file, count)
    seconds = measuring.seconds(lambda: scan(head, features, np.array([0, len(features)]), 9))
    return len(features) / seconds, driving.peak_megabytes()


@torch.inference_mode()
def plain_scanning(file, count):
    """The same windows through `nn.LSTM`."""
    head, features = build_network(WIDTH, 1, Settings(model="blstm")), features_in(file, count)
    anchors, edges = np.arange(0, len(features), 3), np.array([0, len(features)])
    batches = np.array_split(windows_at(anchors, range(-3, 6), edges)[0], len(anchors) // 384)
    seconds = measuring.seconds(lambda: [head(torch.from_numpy(features.read(b))) for b in batches])
    return len(features) / seconds


def whole_study():
    with tempfile.TemporaryDirectory() as scratch:
        block = np.random.default_rng(0).random((4000, WIDTH)).astype(np.float16)
        with (file := Path(scratch, "features")).open("wb") as out:
            for _ in range(25):
                block.tofile(out)
        rate, peak = driving.apart(scanning, file, 100_000)
        return {
            "scan_frames_a_second": rate,
            "plain_scan_frames_a_second": driving.apart(plain_scanning, file, 8000),
            "scan_100000_peak_mb": peak,
            "scan_8000_peak_mb": driving.apart(scanning, file, 8000)[1],
        }


if __name__ == "__main__":
    measuring.main(__doc__, {"bleeding": bleeding, "scan": whole_study})
