"""Classification metrics for a probe."""

from collections import Counter
from collections.abc import Sequence
from statistics import fmean

THRESHOLDS = (0.0, 0.5, 0.7, 0.8, 0.9, 0.95, 0.99)


def accuracy(labels: Sequence[str], answers: Sequence[str]) -> float:
    return fmean(label == answer for label, answer in zip(labels, answers, strict=True))


def macro_f1(labels: Sequence[str], answers: Sequence[str]) -> float:
    """The mean F1 over every class that occurs as a label or as an answer."""
    right = Counter(label for label, answer in zip(labels, answers, strict=True) if label == answer)
    occurrences = Counter([*labels, *answers])
    return fmean(2 * right[name] / count for name, count in occurrences.items())


def confusion(labels: Sequence[str], answers: Sequence[str]) -> dict[str, dict[str, int]]:
    """Counts by label, then by answer."""
    pairs = Counter(zip(labels, answers, strict=True))
    classes = sorted({*labels, *answers})
    return {label: {answer: pairs[label, answer] for answer in classes} for label in classes}


def kept_by_threshold(confidences: Sequence[float], correct: Sequence[bool]) -> list[dict[str, float]]:
    rows = []
    for threshold in THRESHOLDS:
        # Rounded, or a confidence of exactly 0.9 would fall just short of it.
        kept = [right for value, right in zip(confidences, correct, strict=True) if round(value, 9) >= threshold]
        rows.append({"confidence": threshold, "kept": len(kept), "wrong": kept.count(False)})
    return rows
