"""Scores in words, the same in the window and on the command line."""

from colonview.domain.files import Document
from colonview.domain.model_card import TRAINING, VALIDATION, Comparison


def percent(value: float | None) -> str:
    return "n/a" if value is None else f"{value:.1f}"


def share_of(part: int, whole: int) -> str:
    """Rounded down, so that only everything reads as 100 %."""
    return "<1 %" if 0 < 100 * part < whole else f"{100 * part // whole} %"


def compared(name: str, comparison: Comparison) -> str:
    return (
        f"on the {comparison.side} patients, {name} has {comparison.measure} "
        f"{comparison.score:.2f} and {comparison.rival_name} {comparison.rival_score:.2f}"
    )


def interval(scores: Document, key: str, joint: str = " to ") -> str:
    """Such as `71.2 to 80.4`; empty where there are too few patients for one."""
    return joint.join(map(percent, scores.get("intervals", {}).get(key, ())))


def basis(metrics: Document) -> str:
    """What a score rests on, such as `held-out, synthetic`."""
    seen = metrics.get("trained_on") or metrics.get("validated_on")
    words = ["held-out"] if metrics.get("held_out") else ["not held-out"] if seen else []
    return ", ".join(words + ["synthetic"] * bool(metrics.get("synthetic")))


def measure(metrics: Document) -> str:
    return "AUC" if "auc" in metrics else "wF1"


def main_score(scores: Document) -> str:
    return (
        spread(scores["auc"], scores.get("deviation", {}).get("auc"))
        if "auc" in scores
        else percent(scores["wf1"])
    )


def spread(mean: float | None, deviation: float | None) -> str:
    return percent(mean) + ("" if deviation is None else f" ± {deviation:.1f}")


def fold_scores(metrics: Document) -> str:
    lacking = "no score" if "wf1" in metrics else "no positives"
    scores = (
        main_score(fold) if fold.get("positive_frames", fold["frames"]) else lacking
        for fold in metrics["folds"]
    )
    return f"{measure(metrics)} of each fold: {', '.join(scores)}"


def each_finding(metrics: Document) -> dict[str, Document]:
    """A detector's metrics, by finding."""
    return dict(metrics.get("findings") or {metrics["target"]: metrics})


def headline(metrics: Document) -> str:
    if len(findings := metrics.get("findings", {})) > 1:
        return "; ".join(f"{name} {headline(scores)}" for name, scores in findings.items())
    if metrics[measure(metrics).lower()] is not None:
        score = f"{measure(metrics)} {main_score(metrics)}"
    elif "training" in metrics:
        return f"no held-out score; on its own training labels, {headline(metrics['training'])}"
    else:
        return "no score"
    return f"{score} ({basis(metrics)})" if basis(metrics) else score


def scored_part(metrics: Document) -> Document:
    """A training's test scores; failing those, its validation or training scores."""
    parts = [metrics, *(metrics[side] for side in (VALIDATION, TRAINING) if side in metrics)]
    return next((each for each in parts if each[measure(each).lower()] is not None), metrics)


def figures(scores: Document) -> dict[str, str]:
    return (
        frame_figures(scores) | reader_figures(scores)
        if "auc" in scores
        else _segment_figures(scores)
    )


def frame_figures(scores: Document) -> dict[str, str]:
    deviation = scores.get("deviation", {})
    deviations = deviation.get("sensitivity_at_specificity", {})
    precision = spread(scores.get("average_precision"), deviation.get("average_precision"))
    return {"AUC": main_score(scores), "Average precision": precision} | {
        f"Sensitivity at {level} % specificity": spread(value, deviations.get(level))
        for level, value in scores["sensitivity_at_specificity"].items()
    }


def reader_figures(scores: Document) -> dict[str, str]:
    found = scores["lesions_found_at_viewed"]
    return {
        "Lesions at the threshold": f"{scores['lesions_found']:,} of {scores['lesions']:,}",
        "False alarms a study": percent(scores["false_alarms_per_study"]),
        **{f"Lesions in {n} % of frames, %": percent(found.get(n)) for n in ("1", "5", "20")},
    }


def _segment_figures(scores: Document) -> dict[str, str]:
    named = {}
    for key, title in (("wf1", "wF1"), ("wjacc", "wJacc"), ("wmape", "WMAPE"), ("edit", "Edit")):
        bounds = interval(scores, key)
        named[title] = percent(scores[key]) + f" ({bounds})" * bool(bounds)
    return named | {
        **{f"F1@{overlap}": percent(value) for overlap, value in scores["f1_at"].items()},
        "Transition error, s": percent(scores["transition_error_s"]),
        "Segments": f"{scores['predicted_segments']:,} for {scores['segments']:,}",
    }


def class_figures(scores: Document) -> dict[str, str]:
    return {f"F1 {name}": percent(value) for name, value in scores.get("f1", {}).items()}
