import numpy as np
import pytest
from scipy.optimize import approx_fprime
from scipy.spatial.distance import cdist
from scipy.stats import multivariate_normal

import crl
from curricula.buffers import admit_by_median, admit_towards_target
from curricula.estimators import GaussianProcesses, KernelRegression, likelihood_gradient
from curricula.source import annealed, mixture_weights, scatter, spreads


def column(*values):
    return np.array(values, dtype=float)[:, None]


def test_newcomers_that_reach_the_median_push_out_the_worst():
    kept, admitted = admit_by_median(np.array([3.0, 1, 4, 2]), np.array([3.0, 2.9, 9]), capacity=10)
    assert admitted.tolist() == [True, False, True]
    assert kept.tolist() == [True, False, True, False]


def test_the_early_buffer_peaks_at_2m_minus_2():
    buffer = np.empty(0)
    for _ in range(20):
        kept, admitted = admit_by_median(buffer, np.zeros(40), capacity=200)
        buffer = np.zeros(kept.sum() + admitted.sum())
    assert len(buffer) == 78


def test_in_phase_3_a_lone_newcomer_displaces_the_worst_offender():
    kept, admitted = admit_towards_target(
        column(0, 1, 2), np.array([0.5, -1, 7]), column(3, 4), np.array([False, True]), column(9, 9, 9)
    )
    assert (kept.tolist(), admitted.tolist()) == ([True, True, False], [False, True])


def test_a_full_buffer_keeps_the_qualified_entries_nearest_the_target():
    kept, admitted = admit_towards_target(
        column(0, 8), np.array([-1.0, 1]), column(5, 6, 9), np.array([True, True, False]), column(9, 9)
    )
    assert (kept.tolist(), admitted.tolist()) == ([False, False], [True, True, False])


def test_mixture_weights_by_hand():
    # H holds the costs 1 and 0, just above the cost 3: w^c = (2, 3)/5, and w^r = (1, 0).
    costs, success = np.array([1.0, 5, 0, 3]), np.array([1.0, 1, 0, 1])
    assert mixture_weights(-costs, success, 0.75) == pytest.approx([0.55, 0, 0.45, 0])
    assert mixture_weights(np.zeros(4), np.zeros(4), 0.75).tolist() == [0, 0, 0.5, 0.5]


def test_annealing_and_spreads():
    assert [annealed(1, 0.75, update, 10) for update in (0, 4, 10, 99)] == pytest.approx([1, 0.9, 0.75, 0.75])
    assert spreads(np.array([-1.0, 1, 4]), 4).tolist() == [0, 0.25, 1]
    assert spreads(np.array([-1.0, 0]), 0).tolist() == [0, 0]


def test_scattered_points_are_redrawn_rather_than_piled_on_the_edge():
    points = scatter(np.zeros((5000, 1)), np.full((5000, 1), 0.1), crl.Box(0, 1), np.random.default_rng(0))
    assert points.min() >= 0
    assert points.mean() == pytest.approx(0.1 * np.sqrt(2 / np.pi), rel=0.03)


def test_the_likelihood_gradient_is_that_of_scipys_density():
    rng = np.random.default_rng(0)
    points, values, raw = rng.normal(size=(15, 2)), rng.normal(size=15), np.array([0.3, -0.2, -1])
    squares = cdist(points, points, "sqeuclidean")

    def likelihood(raw):
        length, scale, noise = np.log1p(np.exp(raw))
        covariance = scale * np.exp(-squares / (2 * length**2)) + (noise + 1e-4) * np.eye(15)
        return multivariate_normal(cov=covariance).logpdf(values) / 15

    np.testing.assert_allclose(
        likelihood_gradient(squares, values, raw), approx_fprime(raw, likelihood), atol=1e-5
    )


@pytest.mark.parametrize(
    "make", [GaussianProcesses, lambda priors: KernelRegression(priors, np.array([0.15]))]
)
def test_estimates_follow_noisy_data_and_return_to_the_prior_far_from_it(make):
    rng, estimator = np.random.default_rng(0), make(np.array([0.0, 2.0]))
    points, queries = rng.uniform(0, 6, (200, 1)), column(1, 2, 3, 4, 5)
    for _ in range(10):
        estimator.fit(points, np.hstack([np.sin(points), np.cos(points)]) + rng.normal(0, 0.1, (200, 2)))
    np.testing.assert_allclose(
        estimator.predict(queries), np.hstack([np.sin(queries), np.cos(queries)]), atol=0.12
    )
    np.testing.assert_allclose(estimator.predict(column(100)), [[0, 2]], atol=1e-6)
