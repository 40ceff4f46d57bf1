"""A card's thresholds and validation figures, set again for the scores of a new stage."""

import numpy as np
from numpy.typing import ArrayLike

from edge.scoring.card import PatchCard, Result
from edge.scoring.rules import sigmoid
from trainer.patches.calibration import calibrate
from trainer.patches.evaluation.metrics import confusion
from trainer.patches.evaluation.scoring import ScoredPictures


def recalibrated(scored: ScoredPictures, logits: ArrayLike, recall: float) -> PatchCard:
    """`logits` are [pictures, patches, species], from a model that did not learn from those pictures."""
    card, logits = scored.card, np.asarray(logits)
    species, results = [], {result.name: result for result in card.results}
    for n, before in enumerate(card.species):
        kind = calibrate(logits[..., n], scored.truths[n], before.name, recall)
        species.append(kind.model_copy(update={"scientific_name": before.scientific_name}))
        scale, shift = kind.calibration
        frames = kind.rule.apply(sigmoid(scale * logits[..., n] + shift))
        counts = confusion(frames, scored.frame_truth[:, n], kind.threshold)
        rates = {"frames with it flagged": counts.recall, "empty frames flagged": counts.false_positive_rate}
        for text, rate in rates.items():
            if rate.total:
                name = f"{kind.name}, validation: {text}"
                results[name] = Result(name=name, value=rate.value, hits=rate.hits, total=rate.total)
    return card.model_copy(update={"species": species, "recall": recall, "results": list(results.values())})
