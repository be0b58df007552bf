"""The report of an anomaly detector: what it watches, how the images score, and the heat maps of the worst."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import PureWindowsPath
from typing import Any

import numpy as np

from texture_gafs.datatypes.image import Image
from texture_gafs.features.grey_levels import for_display
from texture_gafs.fitted_model import FittedModel
from texture_gafs.report import model_plots
from texture_gafs.report.class_map import ClassMap
from texture_gafs.report.page import fill
from texture_gafs.report.pictures import Picture

_IMAGES_SHOWN = 6


@dataclass(frozen=True)
class AnomalyPage:
    """`view` gives an image's name and the image. `is_defective` is all False after `fit`."""

    model: FittedModel
    title: str
    scores: np.ndarray
    is_defective: np.ndarray
    view: Callable[[int], tuple[str, Image]]

    def _example(self, position: int) -> dict[str, Any]:
        name, image = self.view(position)
        backdrop = for_display(self.model.featurizer.conform(image))
        strips = list(self.model.map_strips(image))
        heat = np.concatenate([strip.scores[0] for strip in strips])
        step = -(-max(heat.shape) // max(backdrop.shape[:2]))
        labels = np.concatenate([strip.labels for strip in strips])
        drawn = ClassMap(labels=labels, legend=self.model.legend, backdrop=backdrop, heat=heat[::step, ::step])
        caption = "/".join(PureWindowsPath(name).parts[-2:])
        return {
            "pictures": [
                Picture.of(backdrop, caption, longest=320),
                Picture.of(255 * drawn.overlay(), f"score {heat.max():.2f}", longest=320),
            ],
            "reason": self.model.columns([image])["out_of_range"][0],
        }

    def _examples(self, is_wanted: np.ndarray, order: np.ndarray) -> list[dict[str, Any]]:
        return list(map(self._example, order[is_wanted[order]][:_IMAGES_SHOWN].tolist()))

    def render(self) -> str:
        rising = np.argsort(self.scores, kind="stable")
        is_flagged = self.scores > 1
        groups = {
            "The worst misses": self._examples(self.is_defective & ~is_flagged, rising),
            "The good images that score highest": self._examples(~self.is_defective, rising[::-1]),
            "Defects that were caught": self._examples(self.is_defective & is_flagged, rising[::-1]),
        }
        return fill(
            "anomaly/anomaly.html.jinja",
            title=self.title,
            model=self.model,
            estimate=self.model.estimate,
            description=self.model.task.describe(self.model),
            plot=model_plots.anomaly_scores(self.scores, self.is_defective),
            groups=groups,
            features={name: self.model.featurizer.meaning(name) for name in self.model.task.features_shown(self.model)},
        )
