"""Recipe `quick`: settings that fit the amount of labelled video and the device."""

from collections.abc import Collection, Sequence
from dataclasses import replace

import torch

from colonview.tasks.segmenting.settings import SegmenterSettings
from colonview_training.networks.catalogue import build_network

# Samples to pass through the network in all: some minutes on two cores, or on a GPU.
_BUDGET = {"cpu": 4_000_000, "cuda": 150_000_000}
_SAMPLES_A_STEP = {"cpu": 6_000, "cuda": 50_000}
_FEWEST_STEPS = 240
_STEPS_A_RECORDING = 80
_FEWEST_LEVELS = 4


def fit_settings(
    settings: SegmenterSettings,
    open_to_change: Collection[str],
    lengths: Sequence[int],
    device: torch.device,
) -> SegmenterSettings:
    """Fill in the open settings from the training recordings' numbers of samples."""
    typical = sum(lengths) / len(lengths)
    if "levels" in open_to_change:
        # The fewest blocks with which every frame of the longest recording sees all the others.
        depths = (replace(settings, levels=n) for n in range(_FEWEST_LEVELS, settings.levels))
        settings = next((s for s in depths if _reach(s) >= 2 * max(lengths)), settings)
    if "stage_levels" in open_to_change:
        settings = replace(
            settings, stage_levels=max(1, min(settings.stage_levels, settings.levels))
        )
    if "batch" in open_to_change:
        batch = max(1, round(_SAMPLES_A_STEP[device.type] / typical))
        settings = replace(settings, batch=min(batch, settings.batch, len(lengths)))
    if "steps" in open_to_change:
        affordable = _BUDGET[device.type] / (settings.batch * typical * (1 + settings.stages))
        steps = min(affordable, _STEPS_A_RECORDING * len(lengths))
        settings = replace(settings, steps=max(_FEWEST_STEPS, round(steps)))
    if "select_after" in open_to_change:
        settings = replace(settings, select_after=settings.steps // 6)  # The paper's share.
    return settings


def _reach(settings: SegmenterSettings) -> int:
    with torch.device("meta"):
        return build_network(1, 1, replace(settings, stages=0)).reach()
