"""Findings' probabilities over the open recording, their thresholds, and the candidates above."""

from dataclasses import dataclass
from functools import cache
from typing import TYPE_CHECKING

import numpy as np

from colonview.analysis.candidates import Candidates, Chances, find_candidates, ranked_together
from colonview.analysis.finding_scores import thresholds_of
from colonview.domain.prediction import SPECIFICITIES, HeatMap, Prediction
from colonview.domain.scheme import FINDINGS, POLYP, READ, SEGMENTS, Label
from colonview.gui.reading.tiles import CLEARED, CONFIRMED, Tile, Tiles
from colonview.services.reports.standing import chosen_threshold, threshold_setting

if TYPE_CHECKING:
    from colonview.gui.review.review import Review

Choice = tuple[str, str]
"""A prediction's name and a finding. With no finding, all; and with no name, each one's usual."""
TOGETHER: Choice = ("", "")


@dataclass(eq=False)
class Shown:
    """One finding, as one prediction has it."""

    name: str
    label: Label
    prediction: Prediction
    curve: Chances
    threshold: float


class Suspects(Tiles):
    def __init__(self, review: "Review") -> None:
        super().__init__(review)
        self._review = review
        self.choices: list[Choice] = []
        self.choice = self.wish = TOGETHER
        self.shown: list[Shown] = []
        self.heated = False
        """Whether heat maps are drawn."""
        self._breaks = np.empty(0, np.int64)
        self._apart: list[Candidates] = []
        self.candidates, self._order, self._owners = ranked_together([])

    @property
    def target(self) -> str:
        """The finding whose spans have a row of their own."""
        return self.shown[0].label.name if self.shown else POLYP

    def choose(self, name: str, target: str = "") -> None:
        self.wish = name, target
        self.reload()

    def reload(self) -> None:
        review, workspace = self._review, self._review.project.workspace
        meanings, self.shown = self._meanings(), []
        self.choices, (name, target) = list(meanings), self.wish
        usual = review.predictions.preferred
        wishes = (
            self.wish,
            *(each for each in meanings if each[0] == name and name not in usual.values()),
            (usual.get(target, ""), target),
            TOGETHER,
            *((usual[finding], finding) for finding in sorted(usual, key=lambda n: n != POLYP)),
        )
        self.choice = next((each for each in wishes if each in meanings), TOGETHER)
        if recording := review.recording:
            load = cache(workspace.predictions.load)
            for name, finding in meanings.get(self.choice, ()):
                found = load(name, recording.id)
                if found and found.frame_count == recording.frame_count:
                    threshold = chosen_threshold(workspace, name, finding, found)
                    label = review.scheme.describe(finding)
                    self.shown.append(Shown(name, label, found, found.curve(finding), threshold))
            self._breaks = workspace.recordings.breaks(recording)
        self._find()

    def shown_of(self, number: int) -> Shown:
        return self.shown[int(self._owners[number])]

    def tile(self, number: int) -> Tile:
        recording, shown = self._review.recording, self.shown_of(number)
        assert recording
        start, stop = self.candidates.frames(number)
        note = (
            shown.label.title if len(self.shown) > 1 or recording.stills else f"{stop - start} fr."
        )
        peak, score = int(self.candidates.peaks[number]), float(self.candidates.scores[number])
        stride = 0 if recording.stills else shown.prediction.stride
        return Tile(recording, peak, stride, shown.label, score, note)

    def at(self, frame: int) -> int | None:
        """Those of two findings can overlap."""
        inside = self.candidates.at(frame)
        return self.brought if self.brought in inside else next(iter(inside), None)

    def heat(self, frame: int, number: int | None = None) -> HeatMap | None:
        """Of a candidate's finding; by default the frame's candidate's, or the likeliest."""
        if not (self.heated and self.shown):
            return None
        number = self.at(frame) if number is None else number
        likeliest = max(self.shown, key=lambda each: each.curve[frame])
        shown = likeliest if number is None else self.shown_of(number)
        return shown.prediction.heat_map(shown.label.name, frame)

    def set_thresholds(self, thresholds: dict[Shown, float]) -> None:
        database = self._review.project.workspace.database
        for shown, value in thresholds.items():
            database.set_setting(threshold_setting(shown.name, shown.label.name), value)
            shown.threshold = value
        self._find()

    def thresholds(self) -> tuple[dict[float, dict[Shown, float]], str]:
        """Each finding's, by specificity; with the normal frames on which they were measured."""
        levels: dict[float, dict[Shown, float]] = {}
        sources, tracks = dict[str, None](), self._review.tracks
        for shown in self.shown:
            name, source = shown.label.name, "patients that the model did not train on"
            if not (values := shown.prediction.thresholds_of(name)):
                normal = tracks[READ].read_frames(name) & ~tracks[shown.label.track].mask_of(name)
                measured = thresholds_of(shown.curve[normal & ~np.isnan(shown.curve)])
                values = dict(zip(SPECIFICITIES, measured.tolist(), strict=False))
                source = "this recording's read frames"
            for level, value in values.items():
                levels.setdefault(level, {})[shown], sources[source] = value, None
        return levels, " and ".join(sources)

    def follow_labels(self) -> None:
        tracks, states = self._review.tracks, [np.empty(0, np.int64)]
        for shown, candidates in zip(self.shown, self._apart, strict=True):
            cleared = tracks[READ].read_frames(shown.label.name)[candidates.peaks]
            confirmed = candidates.touching(tracks[shown.label.track].edges_of(shown.label.name))
            states.append(np.where(confirmed, CONFIRMED, CLEARED * cleared))
        self.states = np.concatenate(states, dtype=np.int8)[self._order]
        self.judged.emit()

    def _meanings(self) -> dict[Choice, list[Choice]]:
        """The curves of each choice that there is."""
        predictions, describe = self._review.predictions, self._review.scheme.describe

        def findings(pairs: list[Choice]) -> list[Choice]:
            own = (pair for pair in pairs if describe(pair[1]).track == FINDINGS)
            return sorted(own, key=lambda pair: pair[1] != POLYP)

        usual = findings([(name, label) for label, name in predictions.preferred.items()])
        meanings = {TOGETHER: usual} if len(usual) > 1 else {}
        for name, labels in predictions.labels.items():
            own = [(name, n) for n in labels if describe(n).track not in (SEGMENTS, READ)]
            if len(together := findings(own)) > 1 and not set(together) <= set(usual):
                meanings[name, ""] = together
            meanings |= {pair: [pair] for pair in own}
        return meanings

    def _find(self) -> None:
        self._apart = [
            find_candidates(each.curve, each.threshold, self._breaks, each.prediction.stride)
            for each in self.shown
        ]
        self.candidates, self._order, self._owners = ranked_together(self._apart)
        above = [each.curve >= each.threshold for each in self.shown]
        self._review.player.suspect = np.any(above, 0) if above else None
        self.states, self.brought = np.zeros(len(self.candidates), np.int8), None
        self.changed.emit()
        self.follow_labels()
