import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

import crl
from crl.dual.rules import PID, Adam, ProjectedGradient

RULES = [ProjectedGradient, Adam, PID]
histories = arrays(float, (12, 3), elements=st.floats(-10, 10))


def test_projected_gradient_by_hand():
    rule = ProjectedGradient(3, ProjectedGradient.Settings(initial=1, rate=0.5, ceiling=2))
    assert rule.update(np.array([1, -4, 4])).tolist() == [1.5, 0, 2]


@given(histories)
def test_adam_is_torchs_with_a_projection(history):
    rule = Adam(3, Adam.Settings(initial=0.001))
    peer = torch.full((3,), 0.001, dtype=torch.float64, requires_grad=True)
    optimiser = torch.optim.Adam([peer], lr=0.035, maximize=True)
    for violations in history:
        peer.grad = torch.tensor(violations)
        optimiser.step()
        peer.data.clamp_(min=0)
        assert rule.update(violations) == pytest.approx(peer.tolist(), abs=1e-12)


def test_pid_by_hand():
    rule = PID(1, PID.Settings(proportional=1, integral=0.1, derivative=10, smoothing=0.5, delay=2))
    # ē is 2, 3, −3.5 and I is 0.4, 0.8, 0.
    assert [rule.update(np.array([e]))[0] for e in (4, 4, -10)] == pytest.approx([22.4, 33.8, 0])


@pytest.mark.parametrize("kind", RULES)
def test_each_rule_finds_the_multipliers_of_a_quadratic_program(kind):
    # max −‖x − 3‖²/2 subject to x ≤ (1, 5) has x(λ) = 3 − λ, and so λ* = (2, 0).
    rule = kind(2)
    for _ in range(3000):
        rule.update(3 - rule.multipliers - [1, 5])
    assert rule.multipliers == pytest.approx([2, 0], abs=1e-3)


@pytest.mark.parametrize("kind", RULES)
@given(history=histories)
def test_a_restored_rule_goes_on_alike(kind, history):
    rule, restored = kind(3), kind(3)
    for violations in history[:6]:
        rule.update(violations)
    restored.load_state_dict(rule.state_dict())
    for violations in history[6:]:
        assert rule.update(violations).tolist() == restored.update(violations).tolist()


def test_nan_never_reaches_a_multiplier():
    with pytest.raises(crl.RunError, match="not finite"):
        Adam(1).update(np.array([np.nan]))


def test_a_rule_must_propose_a_multiplier_for_each_constraint():
    rule = type("Own", (crl.MultiplierRule,), {"propose": lambda self, violations: violations.sum()})(2)
    with pytest.raises(crl.InputError, match="must give 2 numbers"):
        rule.update(np.ones(2))
