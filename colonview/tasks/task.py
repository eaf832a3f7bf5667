"""One thing that models can learn, as a record that the rest of the code asks."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from colonview.domain.errors import ColonviewError
from colonview.domain.prediction import Prediction
from colonview.domain.recording import Recording
from colonview.domain.scheme import Scheme
from colonview.domain.scores import Evaluation
from colonview.domain.spans import Span
from colonview.domain.splits import Assignment
from colonview.tasks.cases import Case, Truth
from colonview.tasks.settings import Settings

Tracks = Mapping[str, Sequence[Span]]
"""A recording's labels."""
TrainingLabels = Mapping[Recording, Sequence[Span]]


class UnlearnableError(ColonviewError):
    """One target has too few labels, though a model could learn the others."""

    def __init__(self, target: str, message: str) -> None:
        super().__init__(message)
        self.target = target


@dataclass(frozen=True, kw_only=True, eq=False)
class Task:
    name: str
    """Also that of its file of recipes."""
    subject: str
    """What it is about, in a user's words."""
    settings: type[Settings]
    networks: Mapping[str, str]
    """Each one's description, by its name."""
    trainer: str
    """The worker's `TrainingRun`, as `module:class`."""
    by_frame: bool
    """Whether one picture can teach it. It then reads stills, and misses no frame of a study."""

    targets: Callable[[Scheme, Sequence[str]], list[str]]
    """From those that were typed, or from none to the usual one."""
    labelled_targets: Callable[[Scheme, Sequence[Tracks], Sequence[str]], list[str]]
    """Those that Retrain should learn, given all labels and the targets saved in the settings."""
    classes: Callable[[Scheme, Sequence[str]], Sequence[str]]
    """The labels that a model of some targets predicts."""
    training_labels: Callable[[Scheme, Tracks, Sequence[str]], list[Span]]
    """The spans that teach some targets, and score them."""
    advice: str
    """How to get such labels for a `{target}`."""
    trainable: Callable[[Assignment, TrainingLabels, str, bool], Assignment] = lambda it, *_: it
    """The splits as a target needs them. The flag allows validation patients to train."""

    evaluation: type[Evaluation]
    judge: Callable[[Truth, Prediction, str], Case]
    evaluate: Callable[[Sequence[Any], Scheme, str], Evaluation]
    """From what `judge` gave for one target."""
    cross_validate: Callable[[Sequence[Sequence[Any]], Scheme, str], Evaluation]

    def reads(self, recording: Recording) -> bool:
        return self.by_frame or not recording.stills
