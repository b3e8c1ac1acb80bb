"""Temperatures, fitted on held-out examples, and how well they work."""

from collections.abc import Sequence

import numpy as np
from scipy.optimize import minimize_scalar
from scipy.special import log_softmax

from playlens.training.result import Calibration

BINS = 10
TEMPERATURE_RANGE = (0.2, 10.0)
# Fewer examples than this would fit noise.
LEAST_EXAMPLES = 20


def calibrate(logits: Sequence[Sequence[float]], labels: Sequence[int]) -> Calibration:
    """Fit one temperature by likelihood. Rows may differ in their number of options."""
    table = np.full((len(logits), max(map(len, logits))), -1e9)
    for row, values in zip(table, logits, strict=True):
        row[: len(values)] = values

    def surprise(log_temperature: float) -> float:
        return -log_softmax(table / np.exp(log_temperature), axis=1)[np.arange(len(table)), labels].mean()

    temperature = 1.0
    if len(labels) >= LEAST_EXAMPLES:
        temperature = float(np.exp(minimize_scalar(surprise, bounds=np.log(TEMPERATURE_RANGE), method="bounded").x))
    correct = table.argmax(1) == np.asarray(labels)
    before, after = (
        calibration_error(np.exp(log_softmax(table / t, axis=1).max(1)), correct) for t in (1, temperature)
    )
    return Calibration(len(labels), *(round(float(x), 4) for x in (correct.mean(), temperature, before, after)))


def calibration_error(top_probability: np.ndarray, correct: np.ndarray) -> float:
    """Expected calibration error: the gap between stated and real accuracy, over equal-width bins."""
    bins = np.minimum((top_probability * BINS).astype(int), BINS - 1)
    return float(np.abs(np.bincount(bins, top_probability - correct)).sum() / len(correct))
