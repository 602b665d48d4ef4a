"""How near a venue is to the person in the graph of everyone's visits."""

from typing import ClassVar

import numpy as np
from scipy import sparse

from ltr.core.arrays import Floats, Ints
from ltr.features.comparing import (
    ComparingGroup,
    Described,
    Visitors,
    directions,
    own_venues,
    resemblances,
)
from ltr.history.collaborative import VisitMatrix
from ltr.history.fitted import fitted
from ltr.history.graph_filter import GraphFilter, VisitGraph, projected, without_own
from ltr.history.recommender import Batch


class GraphFeatures(ComparingGroup):
    """The graph filter's terms apart, and how much the venue's visitors overlap with the person.

    A sum cannot tell one close visitor from many distant ones, so maxima and powers go with it.
    """

    name = "graph"
    meanings: ClassVar = {
        "graph_step": "what reaches here from the person's venues, through one other person",
        "graph_step_peak": "the same, with the people who carry the most counted the most",
        "graph_step_best": "the most that one visitor carries here",
        "graph_smooth": "the person's venues, smoothed by the graph's leading singular vectors",
        "graph_coarse": "the same, by the first half of those vectors",
        "graph_coarsest": "the same, by the first eighth",
        "graph_two_steps": "what reaches here in two steps, along those vectors",
        "graph_four_steps": "what reaches here in four",
        "graph_weight": "the log weight of the venue in those vectors, for each of its visitors",
        "graph_focus": "how much the person's venues point one way in those vectors",
        "graph_match_best": "its largest cosine there with one of the person's venues",
        "graph_match_mean": "the mean of those cosines",
        "graph_match_peak": "the fourth root of the sum of their fourth powers",
        "graph_match_even": "the same, with venues that resemble each other sharing one say",
        "overlap": "the log sum of its visitors' cosines with the person, by their venues",
        "overlap_peak": "the cube root of the sum of those cosines' cubes",
        "overlap_best": "the largest of those cosines",
        "overlap_share": "the share of its visitors who have a venue in common with the person",
    }
    features = tuple(meanings)

    def describe(self, matrix: VisitMatrix, batch: Batch, lists: list[Ints]) -> Described:
        model = fitted(GraphFilter.of(self.world.settings.collaborative), matrix)
        graph, signal = model.graph, model.signal(batch.visited)
        # So that a long history and a short one are on one scale.
        signal = signal.multiply(1 / np.sqrt(np.maximum(signal.sum(axis=1), 1e-9))[:, None]).tocsr()
        reached = without_own(signal @ graph.columns, batch.person).toarray()
        cosines = without_own(_cosines(batch, graph), batch.person).toarray()
        spectra, filters = projected(signal, model.places), _filters(model.values)
        per_venue = graph.sizes**-0.5
        for row, (venues, own) in enumerate(zip(lists, own_venues(batch), strict=True)):
            visitors, boost = Visitors(graph.columns, venues), model.boost[venues]
            carried, cosine = reached[row].take(visitors.people), cosines[row].take(visitors.people)
            step = visitors.total(carried * per_venue.take(visitors.people))
            places = model.places(venues)
            own_places = directions(model.places(own) * model.values)
            yield [
                step * boost / np.sqrt(graph.visitors[venues]),
                np.sqrt(visitors.total(carried * carried)),
                visitors.most(carried),
                *(filters * spectra[row]) @ places.T * boost,
                np.log(np.square(places).sum(axis=1) / graph.visitors[venues] + 1e-8),
                np.full(len(venues), np.linalg.norm(own_places.sum(axis=0)) / max(len(own), 1)),
                *resemblances(directions(places * model.values), own_places),
                np.log(visitors.total(cosine) + 0.02),
                np.cbrt(visitors.total(cosine * cosine * cosine)),
                visitors.most(cosine),
                visitors.mean(np.sign(cosine)),
            ]


def _filters(values: Floats) -> Floats:
    """For `graph_smooth` and the four features after it, the weight of each singular vector."""
    place = np.arange(len(values)) / max(len(values), 1)
    # One step is RᵀR, whose eigenvalues are the squares.
    return np.array([place < 1, place < 1 / 2, place < 1 / 8, values**4, values**8], np.float32)


def _cosines(batch: Batch, graph: VisitGraph) -> sparse.csr_array:
    """Requests × people: the venues in common, over the root of the product of their counts."""
    sizes = np.maximum(np.diff(batch.visited.indptr), 1).astype(np.float32)
    # R is over the root of the venues' visitors too, which must be undone.
    undone = batch.visited.multiply(graph.visitors**0.5).multiply(sizes[:, None] ** -0.5)
    return undone.tocsr() @ graph.columns
