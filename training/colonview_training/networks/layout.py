"""Several recordings laid end to end, as (time, channel), with no padding."""

from collections.abc import Sequence
from functools import cached_property
from itertools import accumulate, pairwise

import torch
from torch import Tensor


class Layout:
    def __init__(self, lengths: Sequence[int], device: torch.device) -> None:
        self.bounds = list(pairwise([0, *accumulate(lengths)]))
        self.device = device

    @cached_property
    def follows(self) -> Tensor:
        """For each row but the first, whether the row before is of the same recording."""
        follows = torch.ones(self.bounds[-1][1], dtype=torch.bool)
        follows[[start for start, _ in self.bounds]] = False
        return follows[1:].to(self.device)
