"""Scores in words, the same in the window and on the command line."""

from colonview.domain.files import Document


def percent(value: float | None) -> str:
    return "n/a" if value is None else f"{value:.1f}"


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
