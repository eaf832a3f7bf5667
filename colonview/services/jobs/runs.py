"""Models and jobs as one list of runs. A model stays in it after its job's folder is deleted."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

from colonview.domain.model_card import ModelCard
from colonview.jobs.spec import ENCODE, IMPORT, PREDICT, TRAIN
from colonview.jobs.status import FINISHED, JobStatus


@dataclass(frozen=True)
class Run:
    status: JobStatus
    card: ModelCard | None
    """The model that it made or used."""

    @property
    def comparable(self) -> bool:
        """It has scores, or curves that are still growing."""
        return bool(self.status.metrics or (self.status.active and self.status.curves))


def list_runs(cards: Sequence[ModelCard], statuses: Iterable[JobStatus]) -> list[Run]:
    """Newest first. A finished prediction or encoding has nothing to show, and is left out."""
    known = {s.id: s for s in statuses if not (s.kind in (PREDICT, ENCODE) and s.state == FINISHED)}
    for card in cards:
        done = JobStatus(
            id=card.id,
            kind=IMPORT if card.origin or card.starter else TRAIN,
            model=card.name,
            created=card.created,
            state=FINISHED,
        )
        status = known.get(card.id, done)
        known[card.id] = replace(
            status, metrics=card.metrics or None, curves=card.curves, device=card.device
        )
    named = {card.name: card for card in cards}
    starters = {card.id for card in cards if card.starter}
    ordered = sorted(known.values(), key=lambda s: (s.id not in starters, s.created), reverse=True)
    return [Run(status, named.get(status.model)) for status in ordered]
