"""A report's data in words, rows and captions, which the PDF and the HTML page both show."""

from collections import Counter

from colonview.analysis.indicators import BASES, TITLES, Indicator
from colonview.domain.examination import PARTICULARS
from colonview.domain.files import Document
from colonview.domain.lesions import LESION_QUESTIONS, describe_lesion
from colonview.domain.questions import NOT_APPLICABLE, NOT_RECORDED
from colonview.domain.scheme import CAPSULE, INTERVENTION, POLYP, SEGMENTS, Scheme
from colonview.domain.timecode import format_time, local_time
from colonview.domain.timetable import SECOND
from colonview.services.models.score_text import share_of

MOST_PICTURES, MOST_LESIONS = 12, 15
"""Of findings, so that a report keeps to two pages. Its JSON form lists them all."""


def wording(data: Document, scheme: Scheme) -> Document:
    capsule = data["kind"] == CAPSULE
    facts = {"Patient": data["patient"], "Recording": data["recording"]}
    facts |= {each.title: each.words(data[each.key]) for each in PARTICULARS}
    facts |= {
        "Centre": data["centre"] or NOT_RECORDED,
        "Length": _place(data["frames"], data["duration_s"], "{:,} frames"),
    }
    return {
        "title": f"{'Capsule endoscopy' if capsule else 'Colonoscopy'} report",
        "subject": data["patient"],
        "state": data["state"].capitalize() if data["signed_off"] else "Draft, not signed",
        "draft": not data["signed_off"],
        "warnings": _warnings(data),
        "facts": list(facts.items()),
        "tables": [
            _indicators(data),
            _reading(data) if capsule else _preparation(data),
        ],
        "landmarks": _landmarks(data, scheme),
        "absent": _absent(data, scheme),
        **_lesions(data, scheme),
        "notes": data["notes"] or NOT_RECORDED,
        "closing": _closing(data),
        "notice": data["notice"],
    }


def _place(frame: int, seconds: float | None, otherwise: str = "frame {:,}") -> str:
    return otherwise.format(frame) if seconds is None else format_time(int(seconds) * SECOND)


def _warnings(data: Document) -> list[str]:
    warnings = ["This is a synthetic recording. It shows no patient."] * data["synthetic"]
    if count := data["predicted_frames"]:
        share = share_of(count, data["frames"])
        warnings.append(f"{share} of the timeline is a prediction that nobody has checked.")
    if data["kind"] == CAPSULE and data["read_frames"] < data["frames"]:
        warnings.append("This is not a full read of the study.")
    return warnings + [data["fault"]] * bool(data["fault"])


def _indicators(data: Document) -> Document:
    rows = []
    for key, basis in data["basis"].items():
        known = basis in BASES
        rows.append([TITLES[key], str(Indicator(data[key], basis, basis)), basis * known])
    return {"head": ["Indicators", "", "Rests on"], "rows": rows}


def _preparation(data: Document) -> Document:
    bbps = {key: NOT_RECORDED if value is None else value for key, value in data["bbps"].items()}
    bbps["adequate"] = {True: "yes", False: "no"}.get(data["bbps"]["adequate"], NOT_RECORDED)
    rows = [[key.capitalize(), str(value), ""] for key, value in bbps.items()]
    return {"head": ["Bowel preparation", "BBPS", ""], "rows": rows}


def _reading(data: Document) -> Document:
    read, count = data["read_frames"], data["frames"]
    rows = [
        ["Marked as read", share_of(read, count), ""],
        ["Frames read", f"{read:,} of {count:,}", ""],
    ]
    return {"head": ["Reading", "", ""], "rows": rows}


def _title(name: str, scheme: Scheme) -> str:
    label = scheme.describe(name)
    return f"First {label.title.lower()}" if label.track == SEGMENTS else label.title


def _landmarks(data: Document, scheme: Scheme) -> list[Document]:
    return [
        {"frame": each["frame"], "title": _title(each["label"], scheme)}
        | {"caption": _place(each["frame"], each["time_s"])}
        for each in data["landmarks"]
        if each["frame"] is not None
    ]


def _absent(data: Document, scheme: Scheme) -> str:
    titles = [scheme.describe(n["label"]).title for n in data["landmarks"] if n["frame"] is None]
    return f"{', '.join(titles)}: {NOT_RECORDED}." * bool(titles)


def _lesions(data: Document, scheme: Scheme) -> Document:
    lesions = sorted(data["lesions"], key=lambda each: each["name"] is None)
    rows, pictures = [], []
    for each in lesions[:MOST_LESIONS]:
        name = f"Lesion {each['name']}" if each["name"] else "Polyp"
        seen = [_place(span["first_frame"], span["start_s"]) for span in each["sightings"]]
        when = ", ".join(seen[:2]) + f" +{len(seen) - 2}" * (len(seen) > 2)
        rows.append([name, *(q.words(each[q.key]) for q in LESION_QUESTIONS), when or NOT_RECORDED])
        if seen:
            about = describe_lesion({key: v for key, v in each.items() if v is not None})
            pictures.append({"frame": each["frame"], "title": name, "caption": about or seen[0]})
    others = [span for span in data["findings"] if span["label"] != POLYP]
    counts, lines = Counter(span["label"] for span in others), []
    for label in counts:
        spans = (span for span in others if span["label"] == label)
        span = max(spans, key=lambda span: span["last_frame"] - span["first_frame"])
        pictures.append(
            {"frame": (span["first_frame"] + span["last_frame"]) // 2}
            | {"title": scheme.describe(label).title}
            | {"caption": _place(span["first_frame"], span["start_s"])}
        )
    if len(lesions) > len(rows):
        lines.append(f"{len(lesions) - len(rows):,} more lesions are marked in the recording.")
    if not lesions:
        lines.append(
            "No lesion was marked." if data["lesions_complete"] else f"Lesions: {NOT_RECORDED}."
        )
    counts += Counter(span["label"] for span in data["events"] if span["label"] == INTERVENTION)
    if counts:
        listed = (f"{scheme.describe(label).title} ({n:,})" for label, n in counts.items())
        lines.append(f"Also marked: {', '.join(listed)}.")
    head = ["", *(each.title for each in LESION_QUESTIONS), "Seen at"]
    return {
        "lesions": {"head": head, "rows": rows},
        "findings": " ".join(lines),
        "pictures": pictures[:MOST_PICTURES],
    }


def _closing(data: Document) -> list[tuple[str, str]]:
    closing = {"Signed by": NOT_RECORDED}
    if done := data["signed_off"]:
        closing = {f"{data['state'].capitalize()} by": _who_and_when(done)}
    closing["Labelled by"] = ", ".join(data["edited_by"]) or NOT_RECORDED
    closing["Helped by model"] = ", ".join(data["models"]) or NOT_APPLICABLE
    if reopened := data["reopened"]:
        times = f" ({len(reopened)} times in all)" * (len(reopened) > 1)
        closing["Reopened by"] = _who_and_when(reopened[0]) + times
    return [*closing.items(), ("Printed", local_time(data["printed"], zone=True))]


def _who_and_when(event: Document) -> str:
    return f"{event['author']}, {local_time(event['time'], zone=True)}"
