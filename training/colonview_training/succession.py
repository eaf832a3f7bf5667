"""Whether a new model should replace the current one."""

from collections.abc import Sequence

from colonview.analysis.provenance import AnyCase
from colonview.domain.errors import ColonviewError
from colonview.domain.model_card import TRAINING, VALIDATION, Comparison
from colonview.jobs.settings import Settings
from colonview_training.trained_model import TrainedModel
from colonview_training.workbench import Workbench


def compare(
    bench: Workbench, current: TrainedModel[AnyCase], cases: Sequence[AnyCase], target: str
) -> Comparison:
    """On the validation patients; failing those, on the training ones; never on the test."""
    card, job = current.card, bench.job

    def score(some: Sequence[AnyCase]) -> float | None:
        value: float | None = current.evaluation(job, some, target)[current.measure.lower()]
        return value

    fair = [c for c in cases if c.side == VALIDATION and card.side_of(c.recording) != TRAINING]
    fair = [] if score(fair) is None else fair
    ours = fair or [each for each in cases if each.side == TRAINING]
    recordings, settings = [each.recording for each in ours], Settings(**card.settings)
    try:
        asked = job.spec.settings
        same = (settings.sample_rate, settings.field_only) == (asked.sample_rate, asked.field_only)
        if not (same and bench.encoder.identity == card.encoder):
            bench = Workbench(job, bench.progress, settings, recordings)
        bench.check_encoder(card)
        theirs = bench.predict(current, recordings, publish=False)
    except ColonviewError as error:
        bench.note(f"{card.name} could not be compared. {error}")
        theirs = []
    common = {each.recording for each in theirs} or set(recordings)
    return Comparison(
        target=target,
        rival_id=card.id,
        rival_name=card.name,
        side=VALIDATION if fair else TRAINING,
        measure=current.measure,
        score=score([each for each in ours if each.recording in common]) or 0,
        rival_score=score(theirs),
        fair=bool(fair) or any(card.side_of(each) == TRAINING for each in recordings),
    )
