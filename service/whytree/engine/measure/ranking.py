"""How well probabilities rank and foretell an event. Rows with the same probability are never told apart."""

from typing import Any

import numpy as np

from whytree.engine.model.arrays import Flags, Floats
from whytree.engine.model.rules import show_weight

_CUTOFFS = np.arange(1, 20) / 20
_RAREST_SHARES = np.arange(1, 10) / 1000
_N_BANDS = 10


def ratio(part: float, whole: float) -> float | None:
    return float(part / whole) if whole > 0 else None


class Ranking:
    """The distinct probabilities from the highest down, with the weight of the events and others at each."""

    def __init__(self, probabilities: Floats, is_event: Flags, weights: Floats) -> None:
        ascending = np.unique(probabilities)
        places = len(ascending) - 1 - np.searchsorted(ascending, probabilities)
        self._probabilities = ascending[::-1]
        self._events, self._others = (np.bincount(places, weights * rows) for rows in (is_event, ~is_event))
        # Entry i counts the rows with one of the i highest probabilities.
        self._caught = np.append(0, self._events.cumsum())
        self._flagged = np.append(0, (self._events + self._others).cumsum())
        self._has_both = bool(self._events.any() and self._others.any())

    def auc(self) -> float | None:
        """The chance that an event has a higher probability than another row, a tie counting half."""
        if not self._has_both:
            return None
        above = self._caught[:-1] + self._events / 2
        return min(float((self._others * above).sum() / (self._caught[-1] * self._others.sum())), 1.0)

    def ks(self) -> float | None:
        """The widest gap between the shares of events and of other rows that a cutoff flags."""
        if not self._has_both:
            return None
        others = self._others.cumsum()
        return float(np.abs(self._caught[1:] / self._caught[-1] - others / others[-1]).max())

    def average_precision(self) -> float | None:
        met = np.flatnonzero(self._events)
        precisions = self._caught[met + 1] / self._flagged[met + 1]
        return ratio((self._events[met] * precisions).sum(), self._caught[-1])

    def brier(self) -> float:
        errors = self._events * (1 - self._probabilities) ** 2 + self._others * self._probabilities**2
        return float(errors.sum() / self._flagged[-1])

    def gains(self) -> list[dict[str, Any]]:
        """For the riskiest tenth of the rows, two tenths, and so on. Ties are taken in proportion."""
        if self._caught[-1] == 0:
            return []
        shares = np.arange(1, _N_BANDS + 1) / _N_BANDS
        caught = np.interp(shares, self._flagged / self._flagged[-1], self._caught / self._caught[-1])
        return [
            {"share_of_rows": share, "share_of_events": events, "lift": events / share}
            for share, events in zip(shares.tolist(), caught.tolist(), strict=True)
        ]

    def calibration(self) -> list[dict[str, Any]]:
        """Bands of about a tenth of the rows, from the lowest probability up."""
        weights = self._events + self._others
        bands = ((1 - (self._flagged[:-1] + weights / 2) / self._flagged[-1]) * _N_BANDS).astype(np.intp)
        sums = (
            np.bincount(bands.clip(0, _N_BANDS - 1), amounts).tolist()
            for amounts in (weights, weights * self._probabilities, self._events)
        )
        return [
            {"rows": show_weight(rows), "predicted": predicted / rows, "observed": events / rows}
            for rows, predicted, events in zip(*sums, strict=True)
            if rows > 0
        ]

    def steps(self, most: int) -> Floats:
        """Every distinct probability, or past `most` of them, those that flag even shares of the rows."""
        if len(self._probabilities) <= most:
            return self._probabilities
        shares = np.append(_RAREST_SHARES, np.arange(1, most + 1) / most)
        return self._probabilities[np.searchsorted(self._flagged[1:] / self._flagged[-1], shares)]

    def cutoffs(self, risks: Floats) -> list[dict[str, Any]]:
        """At round figures and at `risks`. `flagged` is the share of all rows that reach the cutoff."""
        cutoffs = np.union1d(_CUTOFFS, risks)
        n_reaching = np.searchsorted(-self._probabilities, -cutoffs, side="right")
        return [
            {
                "cutoff": cutoff,
                "precision": ratio(self._caught[n], self._flagged[n]),
                "recall": ratio(self._caught[n], self._caught[-1]),
                "flagged": ratio(self._flagged[n], self._flagged[-1]),
            }
            for cutoff, n in zip(cutoffs.tolist(), n_reaching.tolist(), strict=True)
        ]
