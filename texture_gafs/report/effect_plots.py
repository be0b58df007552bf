"""The plot of one effect, with its uncertainty, above its data. It holds no text of the user's."""

from typing import Any, NamedTuple

import numpy as np
from matplotlib.figure import Figure

from texture_gafs.report.pictures import Picture
from texture_gafs.report.plots import as_picture
from texture_gafs.rules import RuleSet
from texture_gafs.rules.ruleset.effects import Effect

_MOST_ROWS = 20_000
_POINTS_ON_A_CURVE = 200
_WEAK_PRIOR = 0.05  # in rows: it keeps the covariance finite where two rules match alike


class Curve(NamedTuple):
    """One score that is plotted. `points` are the rules', and `covariance` is theirs."""

    colour: str
    points: np.ndarray
    covariance: np.ndarray


def has_numeric_axis(effect: Effect) -> bool:
    return not effect.band_of_code and len(effect.bands) > 2


class EffectPlots:
    """`values` are some rows as the predictor reads them, and `rows_of` those that each colour stands for."""

    def __init__(
        self, ruleset: RuleSet, values: np.ndarray, weights: np.ndarray, rows_of: dict[str, np.ndarray]
    ) -> None:
        self._ruleset = ruleset
        self._values = values
        self._weights = weights
        self._rows_of = rows_of
        self._stride = values.shape[1] // _MOST_ROWS + 1
        self._matches = ruleset.predictor.blockwise(ruleset.predictor.matches, values[:, :: self._stride])
        self._mean_matches = np.average(self._matches, axis=1, weights=weights[:: self._stride] + 1e-12)
        self.curves: list[Curve] = []

    def add_curve(self, colour: str, points: np.ndarray, curvatures: np.ndarray) -> None:
        """`curvatures` is the weighted loss's second derivative in each row's total. The covariance is Laplace's."""
        is_free = np.append(points != 0, True)
        matches = self._matches[is_free]
        information = self._stride * (matches * curvatures[:: self._stride]) @ matches.T
        information += _WEAK_PRIOR * (curvatures.mean() + 1e-12) * np.eye(len(matches))
        covariance = np.zeros((len(is_free), len(is_free)))
        covariance[np.ix_(is_free, is_free)] = np.linalg.inv(information)
        self.curves.append(Curve(colour, points, covariance[:-1, :-1]))

    def _lines(self, effect: Effect, at: np.ndarray) -> list[tuple[str, np.ndarray, np.ndarray]]:
        """Each curve's points at some values, and the half-width of their 95% interval against the average row."""
        predictor = self._ruleset.predictor
        values = np.zeros((len(predictor.features), len(at)))
        values[predictor.features.index(effect.feature)] = at
        rules = list(effect.rules)
        matches = predictor.matches(values)[rules]
        centred = matches - self._mean_matches[rules, None]
        lines = []
        for colour, points, covariance in self.curves:
            if points[rules].any():
                variances = (centred * (covariance[np.ix_(rules, rules)] @ centred)).sum(axis=0)
                lines.append((colour, points[rules] @ matches, 1.96 * np.sqrt(variances.clip(0))))
        return lines

    def _draw_numbers(self, effect: Effect, values: np.ndarray, above: Any, below: Any) -> None:
        is_measured = np.isfinite(values) & ~np.isin(values, self._ruleset.special_codes.get(effect.feature, ()))
        measured = values[is_measured] if is_measured.any() else np.zeros(1)
        ends = [band.high for band in effect.bands[:-2] if measured.min() <= band.high <= measured.max()]
        low, high = np.quantile(measured, [0.005, 0.995])
        low = min([low, *ends])
        high = max([high, *ends, low + 1e-9 * abs(low) + 1e-30])
        at = np.sort([*np.linspace(low, high, _POINTS_ON_A_CURVE), *ends, *np.nextafter(ends, np.inf)])
        for colour, points, half_width in self._lines(effect, at):
            above.fill_between(at, points - half_width, points + half_width, color=colour, alpha=0.18, linewidth=0)
            above.plot(at, points, color=colour, linewidth=2)
        levels = np.unique(measured)
        n_bins = int(np.clip(np.sqrt(len(measured)), 8, 36))
        edges = np.linspace(low, high, n_bins)
        if not (levels % 1).any():  # whole numbers need bins of a whole width
            edges = np.arange(np.floor(low) - 0.5, high + 0.5 + (width := np.ceil((high - low) / n_bins)), width)
        self._draw_counts(below, np.searchsorted(edges[1:-1], values), is_measured, edges)
        below.locator_params(axis="x", nbins=6)

    def _draw_bands(self, effect: Effect, values: np.ndarray, above: Any, below: Any) -> None:
        """Categories stand at the numbers of their lines in the table."""
        bands = effect.band_of(values)
        shown, first_rows = np.unique(bands, return_index=True)
        if all(self._ruleset.rules[rule].conditions[0].is_imputed for rule in effect.rules) and len(shown) > 1:
            is_learnt = shown < len(effect.bands) - 1  # a missing value only borrows a typical one's points
            shown = shown[is_learnt]
            first_rows = first_rows[is_learnt]
        lines = self._lines(effect, values[first_rows])
        for number, (colour, points, half_width) in enumerate(lines):
            shift = 0.4 * (number - (len(lines) - 1) / 2) / len(lines)
            above.errorbar(shown + 1 + shift, points, half_width, fmt="o", color=colour, capsize=3)
        self._draw_counts(below, bands, bands <= shown[-1], np.arange(shown[-1] + 2) + 0.5, 0.6)
        below.set(xticks=shown + 1, xlabel="Line of the table")

    def _draw_counts(
        self, axes: Any, bins: np.ndarray, is_shown: np.ndarray, edges: np.ndarray, fill: float = 1
    ) -> None:
        bottom = np.zeros(len(edges) - 1)
        for colour, rows in self._rows_of.items():
            counts = np.bincount(bins[rows & is_shown], self._weights[rows & is_shown], len(bottom))
            axes.bar((edges[:-1] + edges[1:]) / 2, counts, fill * np.diff(edges), bottom, color=colour, alpha=0.75)
            bottom += counts

    def picture(self, effect: Effect) -> Picture:
        figure = Figure(figsize=(4.2, 2.9), layout="constrained")
        above, below = figure.subplots(2, sharex=True, height_ratios=(3, 1))
        values = self._values[self._ruleset.predictor.features.index(effect.feature)]
        (self._draw_numbers if has_numeric_axis(effect) else self._draw_bands)(effect, values, above, below)
        above.axhline(0, color="0.8", linewidth=1, zorder=0)
        for axes, label in ((above, "Points"), (below, "Count")):
            axes.set_ylabel(label)
            axes.spines[["top", "right"]].set_visible(False)
        return as_picture(above, "The effect, above the data")
