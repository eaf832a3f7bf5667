"""The four heads of "Sequential Models for Endoluminal Image Classification" (2022, section 2.3).

Each maps features shaped (sequence, time, width) to logits for every frame.
"""

import torch
from torch import Tensor, nn
from torch.nn import functional

from colonview.tasks.detecting.settings import DetectorSettings
from colonview_training.networks.base import Network


class Head(Network):
    def middles(self, rows: Tensor, windows: Tensor, kept: range) -> Tensor:
        """`self(rows[windows])[:, kept]`, without the work that cannot reach those frames."""
        logits: Tensor = self(rows[windows[:, kept.start : kept.stop]])
        return logits


class LinearHead(Head):
    """The paper's "SSL" row: a classifier straight on the encoder."""

    def __init__(self, width: int, classes: int, settings: DetectorSettings) -> None:
        super().__init__(width)
        self.classifier = nn.Linear(width, classes)

    def forward(self, features: Tensor) -> Tensor:
        logits: Tensor = self.classifier(self.standardised(features))
        return logits


class CnnHead(Head):
    """The baseline with as many units as the recurrent heads, which sees each frame alone."""

    def __init__(self, width: int, classes: int, settings: DetectorSettings) -> None:
        super().__init__(width)
        self.hidden = nn.Linear(width, settings.units)
        self.classifier = nn.Linear(settings.units, classes)

    def forward(self, features: Tensor) -> Tensor:
        logits: Tensor = self.classifier(self.hidden(self.standardised(features)).relu())
        return logits


class RecurrentHead(Head):
    def __init__(self, width: int, classes: int, settings: DetectorSettings) -> None:
        super().__init__(width)
        directions = 2 if settings.model == "blstm" else 1
        units = settings.units // directions
        self.lstm = nn.LSTM(width, units, batch_first=True, bidirectional=directions == 2)
        self.classifier = nn.Linear(directions * units, classes)
        self.added_reach = settings.sequence - 1
        self.products_a_sample = directions * 4 * units * (width + units)

    def forward(self, features: Tensor) -> Tensor:
        logits: Tensor = self.classifier(self.lstm(self.standardised(features))[0])
        return logits

    def middles(self, rows: Tensor, windows: Tensor, kept: range) -> Tensor:
        """Overlapping windows share each row's product with the input weights."""
        rows, outputs = self.standardised(rows), []
        orders = {"": range(kept.stop), "_reverse": range(windows.shape[1] - 1, kept.start - 1, -1)}
        for suffix, order in list(orders.items())[: 1 + self.lstm.bidirectional]:
            of_input, of_hidden, *biases = (
                getattr(self.lstm, f"{name}_l0{suffix}")
                for name in ("weight_ih", "weight_hh", "bias_ih", "bias_hh")
            )
            projected = functional.linear(rows, of_input, biases[0] + biases[1])
            cell, hidden = rows.new_zeros(()), dict[int, Tensor]()
            for time in order:
                gates = projected[windows[:, time]]
                if hidden:
                    gates.addmm_(hidden[time - order.step], of_hidden.T)
                taken, remembered, news, shown = gates.chunk(4, 1)
                cell = remembered.sigmoid() * cell + taken.sigmoid() * news.tanh()
                hidden[time] = shown.sigmoid() * cell.tanh()
            outputs.append(torch.stack([hidden[time] for time in kept], 1))
        logits: Tensor = self.classifier(torch.cat(outputs, 2))
        return logits
