"""What a new model may take over from the current one, and whether it should replace it."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace

from colonview.analysis.evaluation import Scored
from colonview.analysis.segment_scores import pooled_scores
from colonview.domain.errors import ColonviewError
from colonview.domain.model_card import SIDES, TRAINING, VALIDATION, Comparison, Fold
from colonview.domain.recording import Recording
from colonview.jobs.settings import Settings
from colonview_training.networks.base import Network
from colonview_training.segmenter import Segmenter
from colonview_training.workbench import Workbench

_DEPTHS = ("levels", "stage_levels")


@dataclass(frozen=True)
class Parent:
    name: str
    settings: Settings
    network: Network
    fold: Fold

    def deep_enough(self, settings: Settings) -> Settings:
        """Longer recordings may call for more blocks, but none that has learnt is dropped."""
        return replace(
            settings,
            **{key: max(getattr(self.settings, key), getattr(settings, key)) for key in _DEPTHS},
        )

    def copy_into(self, network: Network) -> None:
        wanted = network.state_dict()
        tensors = self.network.state_dict().items()
        fitting = {key: t for key, t in tensors if key in wanted and t.shape == wanted[key].shape}
        network.load_state_dict(fitting, strict=False)


def find_parent(
    bench: Workbench,
    current: Segmenter,
    sides: Mapping[Recording, str],
    open_settings: Collection[str],
) -> Parent | None:
    """A network of the same shape that knows no recording better than the new split allows."""
    card, settings = current.card, bench.job.spec.settings
    theirs = Settings(**card.settings)
    fixed = [key for key in _DEPTHS if key not in open_settings]
    if (
        # The encoder goes by its weights, wherever their file now lies.
        replace(theirs, encoder=settings.encoder).shape() != settings.shape()
        or any(getattr(theirs, key) != getattr(settings, key) for key in fixed)
        or not bench.encoder.matches(card.encoder)
        or tuple(card.classes) != bench.scheme.classes
    ):
        bench.note(f"Training starts afresh, because {card.name} is built differently.")
        return None
    for network, fold in zip(current.networks, card.folds, strict=True):
        if all(SIDES.index(fold.side_of(each)) >= SIDES.index(sides[each]) for each in sides):
            return Parent(card.name, theirs, network, fold)
    bench.note(f"Training starts afresh, because {card.name} has seen patients now held out.")
    return None


def compare(bench: Workbench, current: Segmenter, scored: Sequence[Scored]) -> Comparison:
    """On the validation patients; failing those, on the training ones; never on the test."""
    card = current.card
    scored = [each for each in scored if each.tally.confusion.any()]
    fair = [s for s in scored if s.side == VALIDATION and card.side_of(s.recording) != TRAINING]
    ours = fair or [each for each in scored if each.side == TRAINING]
    recordings, settings = [each.recording for each in ours], Settings(**card.settings)
    try:
        same = settings.sample_rate == bench.job.spec.settings.sample_rate
        if not (same and bench.encoder.matches(card.encoder)):
            bench = Workbench(bench.job, bench.progress, settings, recordings)
        bench.check_encoder(card)
        theirs = bench.predict(current, recordings, publish=False)
    except ColonviewError as error:
        bench.note(f"{card.name} could not be compared. {error}")
        theirs = []
    common = {each.recording for each in theirs} or set(recordings)
    ours_score, their_score = (
        pooled_scores([s.tally for s in each if s.recording in common], bench.scheme)["wf1"]
        for each in (ours, theirs)
    )
    return Comparison(
        rival_id=card.id,
        rival_name=card.name,
        side=VALIDATION if fair else TRAINING,
        score=ours_score,
        rival_score=their_score,
        fair=bool(fair) or any(card.side_of(each) == TRAINING for each in recordings),
    )
