"""A video's frames in display order, found by reading all its packets once.

Headers' frame counts and `time * rate` are wrong on ordinary files, so neither is used.
"""

import hashlib
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass, fields
from fractions import Fraction
from itertools import islice
from pathlib import Path
from zipfile import BadZipFile

import av
import numpy as np
from av.container import InputContainer
from av.video.stream import VideoStream
from numpy.typing import NDArray

from colonview.domain.errors import ColonviewError
from colonview.domain.files import replacing
from colonview.domain.timetable import Timetable

MISSING = np.iinfo(np.int64).min
HIDDEN = -1
NOMINAL_RATE = 25
PTS, DTS, POSITION, SIZE, DURATION, KEY, DISCARD = range(7)
_CACHE_VERSION = 1
_TRIAL_FRAMES = 12
_SAMPLE_BYTES = 1 << 18
# Containers that hold their own pictures. Playlists, which name other files or hosts, do not open.
_CONTAINERS = "mov,matroska,mpegts,mpeg,mpegvideo,avi,asf,flv,mxf,dv,ogg,h264,hevc,m4v,nut,ivf"


@dataclass(frozen=True, eq=False)
class VideoIndex:
    packets: NDArray[np.int64]
    """A row for each packet in file order, with the columns `PTS` to `DISCARD`."""
    frame_of_packet: NDArray[np.int64]
    """The frame that each packet yields, or `HIDDEN`."""
    edges: NDArray[np.int64]
    times_known: bool
    width: int
    height: int
    quarter_turns: int
    """Anticlockwise, to stand the decoded picture upright."""

    @property
    def timetable(self) -> Timetable:
        return Timetable(self.edges, self.times_known)


def fingerprint(path: Path) -> str:
    """A digest of the size and of samples from the start, the middle and the end."""
    size = path.stat().st_size
    digest = hashlib.sha256(str(size).encode())
    with path.open("rb") as file:
        for offset in (0, size // 2, max(0, size - _SAMPLE_BYTES)):
            file.seek(offset)
            digest.update(file.read(_SAMPLE_BYTES))
    return digest.hexdigest()[:24]


def open_stream(path: Path, threads: int = 0) -> tuple[InputContainer, VideoStream]:
    """With no number of threads, the decoder chooses."""
    options = {"format_whitelist": _CONTAINERS, "protocol_whitelist": "file"}
    try:
        container = av.open(str(path.absolute()), options=options, metadata_errors="replace")
    except av.FFmpegError as error:
        raise ColonviewError(f"{path.name} is not a video that can be read.") from error
    for stream in container.streams.video:
        if stream.codec_context and not stream.disposition & av.stream.Disposition.attached_pic:
            stream.thread_type, stream.thread_count = "AUTO", threads
            return container, stream
    container.close()
    raise ColonviewError(f"{path.name} holds no video that can be decoded.")


def packets_of(
    container: InputContainer, stream: VideoStream
) -> Iterator["av.Packet[VideoStream]"]:
    """The packets from the present position, up to the end or to where the file is cut off."""
    with suppress(av.InvalidDataError, av.EOFError):
        yield from (packet for packet in container.demux(stream) if packet.size)


def decode(stream: VideoStream, packet: "av.Packet[VideoStream] | None") -> list[av.VideoFrame]:
    """The pictures that a packet releases. None drains the decoder; damage yields nothing."""
    try:
        return stream.codec_context.decode(packet)
    except av.FFmpegError:
        return []


def cached_index(
    path: Path, digest: str, cache: Path, progress: Callable[[float], None] = lambda _: None
) -> VideoIndex:
    file = cache / "index" / f"{digest}-{_CACHE_VERSION}.npz"
    with suppress(OSError, ValueError, EOFError, BadZipFile), np.load(file) as stored:
        arrays = (stored[field.name] for field in fields(VideoIndex))
        return VideoIndex(*(array if array.ndim else array.item() for array in arrays))
    index = build_index(path, progress)
    with replacing(file) as scratch, scratch.open("wb") as out:
        np.savez(out, **vars(index))
    return index


def build_index(path: Path, progress: Callable[[float], None]) -> VideoIndex:
    container, stream = open_stream(path)
    with container:
        packets = _list_packets(container, stream, progress)
        tick, rate = stream.time_base, stream.guessed_rate or stream.average_rate
        aspect = stream.sample_aspect_ratio or 1
        reorders = bool(stream.codec_context.has_b_frames)
    trial = list(islice(_decode_all(path), _TRIAL_FRAMES))
    if not trial:
        raise ColonviewError(f"{path.name} holds no picture that can be decoded.")
    order = _order_by_timestamps(packets, [picture.pts or 0 for picture in trial], reorders)
    if order is None:
        numbers = []
        for picture in _decode_all(path):
            numbers.append(picture.pts or 0)
            progress(numbers[-1] / len(packets))
        order = np.array(list(dict.fromkeys(numbers)))
    frame_of_packet = np.full(len(packets), HIDDEN)
    frame_of_packet[order] = np.arange(len(order))
    timetable = _timetable(packets[order], tick, rate)
    width, height = round(trial[0].width * aspect), trial[0].height
    turns = round(trial[0].rotation / 90) % 4
    if turns % 2:
        width, height = height, width
    return VideoIndex(
        packets, frame_of_packet, timetable.edges, timetable.known, width, height, turns
    )


def _list_packets(
    container: InputContainer, stream: VideoStream, progress: Callable[[float], None]
) -> NDArray[np.int64]:
    rows: list[list[int]] = []
    for packet in packets_of(container, stream):
        facts = (packet.pts, packet.dts, packet.pos, packet.size, packet.duration or 0)
        flags = (packet.is_keyframe, packet.is_discard)
        rows.append([MISSING if value is None else value for value in facts + flags])
        if len(rows) % 500 == 0 and packet.pos and container.size:
            progress(packet.pos / container.size)
    return np.array(rows, np.int64).reshape(-1, DISCARD + 1)


def _decode_all(path: Path) -> Iterator[av.VideoFrame]:
    """Every picture in display order, with the number of its packet in place of a timestamp."""
    container, stream = open_stream(path)
    with container:
        for number, packet in enumerate(packets_of(container, stream)):
            packet.pts = number
            yield from decode(stream, packet)
        yield from decode(stream, None)


def _order_by_timestamps(
    packets: NDArray[np.int64], trial: list[int], reorders: bool
) -> NDArray[np.int64] | None:
    """The visible packets in display order, or None where only decoding can tell it."""
    pts = packets[:, PTS]
    if (pts == MISSING).any() or len(np.unique(pts)) < len(pts):
        return None
    order = np.argsort(pts)
    if reorders and (np.diff(order) > 0).all():
        return None  # These may be decoding times under another name, as AVI gives.
    if np.abs(order - np.arange(len(order))).max() > 64:
        return None  # No codec reorders this far: the clock jumped back.
    # An edit list hides frames, and a stream joined in mid-group starts with undecodable ones.
    order = order[(packets[order, DISCARD] == 0) & (pts[order] >= pts[trial[0]])]
    return order if order[: len(trial)].tolist() == trial else None


def _timetable(shown: NDArray[np.int64], tick: Fraction | None, rate: Fraction | None) -> Timetable:
    for ticks in (shown[:, PTS], np.sort(shown[:, DTS])):
        if tick and (ticks != MISSING).all() and (np.diff(ticks) > 0).all():
            last = shown[-1, DURATION] or (ticks[-1] - ticks[-2] if len(ticks) > 1 else 1)
            return Timetable.from_ticks(np.append(ticks, ticks[-1] + last), tick)
    return Timetable.at_rate(len(shown), rate or NOMINAL_RATE, known=False)
