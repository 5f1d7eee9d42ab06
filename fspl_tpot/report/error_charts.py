"""How well numbers are predicted: the charts, and the errors in the target's unit."""

import numpy as np

from fspl_tpot.data.error_sizes import ErrorSizes
from fspl_tpot.data.splits import sample_rows
from fspl_tpot.data.target import Target
from fspl_tpot.display.wording import show_number
from fspl_tpot.report.chart import Chart, xy_chart

#: A chart shows a sample of at most this many rows.
_MAX_DOTS = 1000


def error_charts(target: Target, outputs: np.ndarray) -> list[Chart]:
    """The target and the residuals against the prediction. The sentences are about all rows."""
    rows = sample_rows(target, _MAX_DOTS, 0)
    actual = target.values[rows]
    predicted = outputs[rows, 0]
    ends = [predicted.min(), predicted.max()]

    half = _error_within(target, outputs, 0.5)
    most = _error_within(target, outputs, 0.9)
    finding = f"Half of the predictions are within {half} of the truth, and 9 in 10 within {most}."
    note = "Each dot is a row." if len(rows) == len(target) else f"A sample of {len(rows):,} rows."
    series = [("", "dots", predicted, actual), ("perfect", "guide", ends, ends)]
    plot = xy_chart("Predicted", "Actual", series)
    scatter = Chart("Actual against predicted", finding, note, plot)

    note = "Residuals. A curve or a funnel shows where the predictions are off, or less sure."
    series = [("", "dots", predicted, actual - predicted), ("perfect", "guide", ends, [0, 0])]
    plot = xy_chart("Predicted", "Actual less predicted", series)
    return [scatter, Chart("The errors", _describe_bias(target, outputs), note, plot)]


def describe_errors(target: Target, outputs: np.ndarray, guesses: np.ndarray) -> str:
    """The typical error beside that of guessing."""
    own = _error_within(target, outputs, 0.5)
    of_guessing = _error_within(target, guesses, 0.5)
    return (
        f"Half of its predictions are within {own} of the truth, against {of_guessing} for "
        "guessing."
    )


def _error_within(target: Target, outputs: np.ndarray, share: float) -> str:
    """The least error that this share of the rows, by weight, does not exceed."""
    quantiles = ErrorSizes.of(target, outputs, len(target)).quantiles
    position = round(share * (len(quantiles) - 1))
    return show_number(quantiles[position])


def _describe_bias(target: Target, outputs: np.ndarray) -> str:
    errors = outputs[:, 0] - target.values
    bias = np.average(errors, weights=target.weights)
    direction = "high" if bias > 0 else "low"
    return (
        f"On average the predictions are {show_number(abs(bias), 2)} too {direction}. "
        f"The largest error is {show_number(np.abs(errors).max())}."
    )
