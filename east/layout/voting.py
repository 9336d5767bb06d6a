"""Letting words vote on which way up they are. Alone, `NOON`, `88` or a blurred word could be either."""

from __future__ import annotations

import numpy as np
import shapely

from east.geometry.quads import as_complex, edge_vectors, text_heights

NEIGHBOUR_REACH = 2.5  # text heights round a word
# Evidence is in units of log-probability.
NEIGHBOUR_WEIGHT = 0.5
PICTURE_WEIGHT, MAX_PICTURE_WORDS = 0.5, 8  # the whole picture counts as at most so many words
RIGHTWARD_EVIDENCE, LEVEL_EVIDENCE = 2.6, 0.7  # which every group starts with, as the two numbers of `_harmonics`
MIN_PROBABILITY = 1e-3
# The chance that a word is turned from its group: a long one that lies across it, and any other.
CHANCE_ACROSS, CHANCE_OTHERWISE = 0.008, 0.0001
MIN_LONG_ASPECT = 2.5  # a lone `1` is shorter
MIN_ASKEW_ANGLE = np.radians(25)  # a long word this far from both of its group's axes is not set in its rows
CHANCE_BACKWARD = 0.02  # that such a word runs against its group
GROUP_DIRECTIONS = np.exp(1j * np.radians(np.arange(0, 360, 5)))


def vote_on_directions(quads: np.ndarray, probabilities: np.ndarray) -> np.ndarray:
    """Return each word's direction, from the (n, 4) probabilities that each of its quad's edges is its top.

    A word, its neighbours and the rest of the picture first choose a direction as a group. The word takes that, unless
    it is very sure of another, as a chart's axis label is.
    """
    edges = as_complex(edge_vectors(quads))
    choices = np.exp(1j * np.angle(edges[:, :1] - edges[:, 2:3])) * 1j ** np.arange(4)
    group = _group_harmonics(quads, probabilities, choices)
    is_long = np.abs(edges).max(axis=1, keepdims=True) > MIN_LONG_ASPECT * text_heights(quads)[:, None]
    chances = _chances(group, choices, is_long)
    return choices[np.arange(len(quads)), (chances * probabilities).argmax(axis=1)]


def _group_harmonics(quads: np.ndarray, probabilities: np.ndarray, choices: np.ndarray) -> np.ndarray:
    """Add up the evidence of each word, of its neighbours and of the whole picture."""
    own = _harmonics(np.log(probabilities + MIN_PROBABILITY), choices)
    # A word that was not looked at has even odds, and no vote.
    voters = max(int(np.ptp(probabilities, axis=1).astype(bool).sum()), 1)
    picture = own.sum(axis=0) / voters * min(voters - 1, MAX_PICTURE_WORDS)
    group = own + (RIGHTWARD_EVIDENCE, LEVEL_EVIDENCE) + PICTURE_WEIGHT * picture
    words, neighbours = _neighbours(quads)
    np.add.at(group, words, NEIGHBOUR_WEIGHT * own[neighbours])
    return group


def _chances(group: np.ndarray, choices: np.ndarray, is_long: np.ndarray) -> np.ndarray:
    """Return how likely each of a word's four directions is, from its group alone."""
    turns = (np.arange(4) - _evidence_for(choices, group).argmax(axis=1)[:, None]) % 4
    in_rows = np.select([turns == 0, is_long & (turns != 2)], [1, CHANCE_ACROSS], CHANCE_OTHERWISE)

    # For a steep word, the direction that is nearest to the group's runs across it. So the group cannot choose for it.
    group_directions = GROUP_DIRECTIONS[_evidence_for(GROUP_DIRECTIONS, group).argmax(axis=1)]
    angles = np.abs(np.angle(choices / group_directions[:, None]))
    is_askew = is_long & (angles.min(axis=1, keepdims=True) > MIN_ASKEW_ANGLE)
    return np.where(is_askew, np.where(angles < np.pi / 2, 1, CHANCE_BACKWARD), in_rows)


def _harmonics(evidence: np.ndarray, choices: np.ndarray) -> np.ndarray:
    """Turn the evidence for each word's four directions into a form that can be added up over words at any angles.

    That is two complex numbers, a and b, for which the evidence for any direction d is the real part of a/d + b/d².
    So a says which way the text runs, and b along which axis.
    """
    return np.column_stack([(evidence * choices).sum(axis=1) / 2, (evidence * choices**2).sum(axis=1) / 4])


def _evidence_for(directions: np.ndarray, harmonics: np.ndarray) -> np.ndarray:
    return (harmonics[:, :1] / directions + harmonics[:, 1:] / directions**2).real


def _neighbours(quads: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the pairs of different words that are near to each other."""
    reach = NEIGHBOUR_REACH * text_heights(quads)[:, None]
    low, high = quads.min(axis=1), quads.max(axis=1)
    words, neighbours = shapely.STRtree(shapely.box(*low.T, *high.T)).query(
        shapely.box(*(low - reach).T, *(high + reach).T)
    )
    return words[words != neighbours], neighbours[words != neighbours]
