"""Scores in words, the same in the window and on the command line."""

from colonview.domain.files import Document
from colonview.domain.model_card import TRAINING, VALIDATION, Comparison


def percent(value: float | None) -> str:
    return "n/a" if value is None else f"{value:.1f}"


def compared(name: str, comparison: Comparison) -> str:
    return (
        f"on the {comparison.side} patients, {name} has wF1 {comparison.score:.2f} and "
        f"{comparison.rival_name} {comparison.rival_score:.2f}"
    )


def interval(scores: Document, key: str, joint: str = " to ") -> str:
    """Such as `71.2 to 80.4`; empty where there are too few patients for one."""
    return joint.join(map(percent, scores.get("intervals", {}).get(key, ())))


def basis(metrics: Document) -> str:
    """What a score rests on, such as `held-out, synthetic`."""
    seen = metrics.get("trained_on") or metrics.get("validated_on")
    words = ["held-out"] if metrics.get("held_out") else ["not held-out"] if seen else []
    return ", ".join(words + ["synthetic"] * bool(metrics.get("synthetic")))


def headline(metrics: Document) -> str:
    if "auc" in metrics:
        score = f"AUC {percent(metrics['auc'])}"
    elif metrics["wf1"] is not None:
        score = f"wF1 {percent(metrics['wf1'])}"
    elif "training" in metrics:
        return f"no held-out score; on its own training labels, {headline(metrics['training'])}"
    else:
        return "no score"
    return f"{score} ({basis(metrics)})" if basis(metrics) else score


def scored_part(metrics: Document) -> Document:
    """A training's test scores; failing those, its validation or training scores."""
    parts = [metrics, *(metrics[side] for side in (VALIDATION, TRAINING) if side in metrics)]
    return next((each for each in parts if each["frames"]), metrics)


def figures(scores: Document) -> dict[str, str]:
    named = {}
    for key, title in (("wf1", "wF1"), ("wjacc", "wJacc"), ("wmape", "WMAPE"), ("edit", "Edit")):
        spread = interval(scores, key)
        named[title] = percent(scores[key]) + f" ({spread})" * bool(spread)
    return named | {
        **{f"F1@{overlap}": percent(value) for overlap, value in scores["f1_at"].items()},
        "Transition error, s": percent(scores["transition_error_s"]),
        "Segments": f"{scores['predicted_segments']:,} for {scores['segments']:,}",
    }


def class_figures(scores: Document) -> dict[str, str]:
    return {f"F1 {name}": percent(value) for name, value in scores["f1"].items()}
