"""Letting words vote on which way up they are. Alone, `NOON`, `88` or a blurred word could be either."""

from __future__ import annotations

import numpy as np
import shapely

from east.geometry.quads import as_complex, edge_vectors, text_heights

NEIGHBOUR_REACH = 2.5  # text heights round a word
# Evidence is in units of log-probability.
NEIGHBOUR_WEIGHT = 0.5
PICTURE_WEIGHT, MAX_PICTURE_WORDS = 0.5, 8  # the whole picture counts as at most so many words
UPRIGHT_EVIDENCE = (2.6, 0.7)  # which every group starts with. See `_harmonics`
MIN_PROBABILITY = 1e-3
# The chance that a word is turned from its group: a long one that lies across it, and any other.
CHANCE_ACROSS, CHANCE_OTHERWISE = 0.008, 0.0001
MIN_LONG_ASPECT = 2.5  # a lone `1` is shorter


def vote_on_directions(quads: np.ndarray, probabilities: np.ndarray) -> np.ndarray:
    """Return each word's direction, from the (n, 4) probabilities that each of its quad's edges is its top.

    A word, its neighbours and the rest of the picture first choose a direction as a group. The word takes that, unless
    it is very sure of another, as a chart's axis label is.
    """
    edges = as_complex(edge_vectors(quads))
    choices = np.exp(1j * np.angle(edges[:, :1] - edges[:, 2:3])) * 1j ** np.arange(4)
    own = _harmonics(np.log(probabilities + MIN_PROBABILITY), choices)
    # A word that was not looked at has even odds, and no vote.
    voters = max(int(np.ptp(probabilities, axis=1).astype(bool).sum()), 1)
    group = own + UPRIGHT_EVIDENCE + PICTURE_WEIGHT * own.sum(axis=0) / voters * min(voters - 1, MAX_PICTURE_WORDS)
    words, neighbours = _neighbours(quads)
    np.add.at(group, words, NEIGHBOUR_WEIGHT * own[neighbours])

    groups_choices = (group[:, :1] / choices + group[:, 1:] / choices**2).real.argmax(axis=1)
    turns = (np.arange(4) - groups_choices[:, None]) % 4
    is_long = np.abs(edges).max(axis=1, keepdims=True) > MIN_LONG_ASPECT * text_heights(quads)[:, None]
    chances = np.select([turns == 0, is_long & (turns != 2)], [1, CHANCE_ACROSS], CHANCE_OTHERWISE)
    return choices[np.arange(len(quads)), (chances * probabilities).argmax(axis=1)]


def _harmonics(evidence: np.ndarray, choices: np.ndarray) -> np.ndarray:
    """Turn the evidence for each word's four directions into a form that can be added up over words at any angles.

    That is two complex numbers, a and b, for which the evidence for any direction d is the real part of a/d + b/d².
    So a says which way the text runs, and b along which axis.
    """
    return np.column_stack([(evidence * choices).sum(axis=1) / 2, (evidence * choices**2).sum(axis=1) / 4])


def _neighbours(quads: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the pairs of different words that are near to each other."""
    reach = NEIGHBOUR_REACH * text_heights(quads)[:, None]
    low, high = quads.min(axis=1), quads.max(axis=1)
    words, neighbours = shapely.STRtree(shapely.box(*low.T, *high.T)).query(
        shapely.box(*(low - reach).T, *(high + reach).T)
    )
    return words[words != neighbours], neighbours[words != neighbours]
