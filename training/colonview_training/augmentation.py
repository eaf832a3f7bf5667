"""Spatial augmentation (ColonTCN paper, section 3.1): one look for the whole of a recording."""

from dataclasses import dataclass

import cv2
import numpy as np

from colonview.media.source import Picture

# The paper says only "slight". A change here needs new names for the variants in the cache.
_HUE = 0.015
_SATURATION = 0.15
_VALUE = 0.15


@dataclass(frozen=True, eq=False)
class Look:
    flip: int
    """OpenCV's code: 0 upside down, 1 mirrored, -1 both."""
    table: Picture
    """What each level of hue, saturation and value becomes."""

    @classmethod
    def of(cls, digest: str, variant: int) -> "Look":
        """The same on every machine, for one recording's content and a number from 1."""
        random = np.random.default_rng([int(digest, 16), variant])
        hue, saturation, value = random.uniform(-1, 1, 3) * (_HUE, _SATURATION, _VALUE)
        levels = np.arange(256)
        columns = (levels + round(256 * hue)) % 256, levels * (1 + saturation), levels * (1 + value)
        table = np.dstack(columns).round().clip(0, 255).astype(np.uint8)
        return cls((int(digest, 16) + variant) % 3 - 1, table)

    def __call__(self, picture: Picture) -> Picture:
        colours = cv2.cvtColor(cv2.flip(picture, self.flip), cv2.COLOR_RGB2HSV_FULL)
        changed = cv2.cvtColor(cv2.LUT(colours, self.table), cv2.COLOR_HSV2RGB_FULL)
        return np.asarray(changed, np.uint8)
