import numpy as np
import pytest

import ltr
from ltr.rankers import network, sampling
from ltr.rankers.settings import NetworkSettings


def test_the_gradient_is_that_of_the_softmax_loss():
    rng = np.random.default_rng(0)
    inputs, targets, offsets = (
        rng.normal(size=(7, 3)),
        np.array([1, 0, 0, 3, 0, 1, 0.0]),
        rng.random(7),
    )
    layers = [rng.normal(size=(4, 5)), rng.normal(size=(6, 1))]

    def loss():
        scores = network._forward(layers, inputs)[-1][:, 0] + offsets
        lists = zip(np.split(scores, [3]), np.split(targets, [3]), strict=True)
        return np.mean([-(y @ (s - np.log(np.exp(s).sum()))) / y.sum() ** 0.5 for s, y in lists])

    lists = network._Lists(inputs, np.array([3, 4]), network._softmax_errors(targets, offsets))
    for layer, slope in zip(layers, lists._gradients(layers, np.arange(2), 0, rng), strict=True):
        for at in np.ndindex(layer.shape):
            before = loss()
            layer[at] += 1e-7
            assert (loss() - before) / 1e-7 == pytest.approx(slope[at], abs=1e-4)


def test_it_learns_what_no_line_can(ranking):
    data = ranking(100, good=lambda f: np.exp(f["good"]) * np.sign(f["noise"]), noise=np.nan)
    means = ltr.run_experiment(data, ["linear", "network"], folds=2).evaluation.means()
    assert means["network"]["P@5"] > 0.85 > 0.6 > means["linear"]["P@5"]


def test_networks_side_by_side_give_their_mean():
    rng = np.random.default_rng(0)
    parts = [[rng.normal(size=shape) for shape in ((4, 5), (6, 2), (3, 1))] for _ in range(3)]
    inputs = rng.normal(size=(9, 3))
    expected = np.mean([network._forward(layers, inputs)[-1] for layers in parts], axis=0)
    np.testing.assert_allclose(network._forward(network._side_by_side(parts), inputs)[-1], expected)


def test_a_constant_feature_is_not_used(ranking):
    data = ltr.open_study(ranking(noise=3.0)).judged
    assert network.fit_network(data, NetworkSettings(), 0).used() == {"good"}


@pytest.mark.parametrize("keep_relevant", [False, True])
def test_a_sample_stands_for_the_rows_that_it_leaves_out(ranking, monkeypatch, keep_relevant):
    monkeypatch.setattr(sampling, "MANY_ROWS", 1000)
    monkeypatch.setattr(sampling, "MANY_RELEVANT", 10)
    data = ltr.open_study(ranking(100, 100, grades=(0,) * 49 + (1,))).judged
    part, chances = sampling.sample_candidates(data, 0, keep_relevant=keep_relevant)
    rows = len(data.informative().table)
    assert len(part.table) < 0.4 * rows
    assert (1 / chances).sum() == pytest.approx(rows, rel=0.05)
    assert part.relevance.sum() == data.relevance.sum()
