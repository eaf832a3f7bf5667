"""The timeline's axis. Positions are frames; the marks are round times where those are known."""

import math

import pyqtgraph as pg

from colonview.domain.timecode import format_time
from colonview.domain.timetable import SECOND, Timetable
from colonview.gui.theme import colour

_ROUND_SECONDS = (1, 2, 5, 10, 15, 30, 60, 120, 300, 600, 900, 1800, 3600, 7200, 14400, 43200)
_PIXELS_A_MARK = 100


class Ruler(pg.AxisItem):
    def __init__(self) -> None:
        super().__init__("bottom", pen=colour("line"), textPen=colour("quiet"), maxTickLength=4)
        self.timetable = Timetable.at_rate(1, 1)
        self._words: dict[float, str] = {}
        self.setHeight(22)

    def tickValues(self, low: float, high: float, size: float) -> list[tuple[float, list[float]]]:
        self._words = self._marks(low, high, max(1, size / _PIXELS_A_MARK))
        return [(1, list(self._words))]

    def tickStrings(self, values: list[float], *_: float) -> list[str]:
        return [self._words.get(value, "") for value in values]

    def _marks(self, low: float, high: float, most: float) -> dict[float, str]:
        table = self.timetable
        begin, end = (
            table.time_of(min(max(int(edge), 0), table.frame_count)) for edge in (low, high)
        )
        seconds = (end - begin) / SECOND / most
        if table.known and seconds > 0.3:
            step = SECOND * next((each for each in _ROUND_SECONDS if each >= seconds), 86400)
            moments = range(begin - begin % step, end + 1, step)
            return {
                table.edge_at(moment): format_time(moment) for moment in moments if moment >= begin
            }
        frames = max(1, (high - low) / most)
        power = 10 ** int(math.log10(frames))
        step = next(each * power for each in (1, 2, 5, 10) if each * power >= frames)
        numbers = range(math.ceil(low / step) * step, int(high), step)
        return {number + 0.5: f"frame {number:,}" for number in numbers}
