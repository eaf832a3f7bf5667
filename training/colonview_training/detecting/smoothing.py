"""Training the head that adds time to a finished frame model."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import torch

from colonview.tasks.detecting.settings import DetectorSettings
from colonview_training.detecting.scoring import frame_logits
from colonview_training.detecting.sequences import Study, pools, schedule
from colonview_training.detecting.stepper import frame_loss
from colonview_training.networks.patches import PatchNetwork, Smoother

_STEPS, _BATCH, _LEARNING_RATE = 150, 32, 1e-2
_NOISE = 1.0
"""On each logit. The frame model is surer of the frames that it trained on than of any others."""


def fit_head(
    network: PatchNetwork,
    studies: Sequence[Study],
    settings: DetectorSettings,
    seed: Sequence[int],
    every_frame: bool,
) -> None:
    """Stills cannot teach it. With only those, samples move halfway to their neighbours' mean;
    but where every frame is read they stand alone, since a lesion may be in one only.
    """
    if not network.head:
        return
    timed = [replace(s, length=settings.sequence) for s in studies if not s.recording.stills]
    teachable = bool(timed) and all(len(pool.centres) for pool in pools(timed))
    if teachable or not every_frame:
        network.head.open_halfway()
    if teachable:
        _train(network, network.head, timed, settings, seed)


def _train(
    network: PatchNetwork,
    head: Smoother,
    studies: Sequence[Study],
    settings: DetectorSettings,
    seed: Sequence[int],
) -> None:
    plan = replace(settings, steps=_STEPS, batch=_BATCH, spatial_augmentation=0)
    drawn = schedule(*pools(studies), None, plan, seed)
    logits = np.zeros((*drawn.shape[:2], settings.sequence), np.float32)
    truth = np.zeros(logits.shape, np.int64)
    for number in np.unique(drawn[..., 0]).tolist():
        own = drawn[..., 0] == number
        windows, truth[own] = studies[number].sequences(drawn[own, 1])
        samples = np.unique(windows)
        (scored,) = frame_logits([network], studies[number].features.take(samples))
        logits[own] = scored[np.searchsorted(samples, windows)]
    logits += np.random.default_rng(seed).normal(0, _NOISE, logits.shape)
    optimiser = torch.optim.Adam(head.train().parameters(), _LEARNING_RATE)
    device = network.mean.device
    for batch, wanted in zip(
        *(torch.from_numpy(a).to(device) for a in (logits, truth)), strict=True
    ):
        optimiser.zero_grad()
        frame_loss(head(batch[..., None]), wanted, settings).backward()
        optimiser.step()
