import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import crl
import tabular
from crl.dual.rules import ProjectedGradient
from crl.studies.deployment import deploy
from tabular import duality
from tabular.duality.continuing import AverageOptimiser

NEXT_ROOM = [[1, 2], [1, 0], [0, 2]]


def walk(controller, steps, room=0):
    visited = []
    for _ in range(steps):
        visited.append(room)
        action = controller(room)
        controller.hear({"R1": room == 1, "R2": room == 2})
        room = NEXT_ROOM[room][action]
    return np.array(visited), room


def test_three_states_get_a_third_each(rooms):
    """The violation is λ/(ηK), with λ near 1: so ten times the steps would give (0.3335, 0.3332, 0.3332)."""
    controller = duality.exact_controller(*rooms())
    shares = np.bincount(walk(controller, 20_000)[0]) / 20_000
    assert shares[1:] == pytest.approx(1 / 3 - controller.multipliers[0] / (0.5 * 2000), abs=2e-4)
    assert 1 / 3 + (shares - 1 / 3) / 10 == pytest.approx([0.3335, 0.3332, 0.3332], abs=6e-5)


def test_frozen_multipliers_break_it(rooms):
    maximiser = duality.ExactMaximiser(*rooms())
    for multipliers in ([1, 1], [0.9, 1.1], [0.5, 0.5]):
        values = tabular.evaluate(
            rooms()[0], np.eye(2)[maximiser.policy(np.array(multipliers))], crl.Average()
        )
        assert min(values["R1"], values["R2"]) == 0


def test_it_leaves_a_room_at_once_although_every_action_has_the_same_gain(rooms):
    maximiser = duality.ExactMaximiser(*rooms())
    assert maximiser.policy(np.array([1.5, 1.5 + 1e-6])).tolist() == [1, 1, 1]
    assert maximiser.policy(np.array([1.5 + 1e-6, 1.5])).tolist() == [0, 0, 0]


def test_new_levels_and_a_reload_need_no_training(rooms, tmp_path):
    controller, twin = (duality.exact_controller(*rooms()) for _ in range(2))
    controller.require(R1=0.6, R2=0.2)
    _, room = walk(controller, 505)
    controller.save(tmp_path / "controller.npz")
    twin.load(tmp_path / "controller.npz")
    path = walk(controller, 2000, room)[0]
    assert np.array_equal(path, walk(twin, 2000, room)[0])
    assert np.bincount(path) / 2000 == pytest.approx([0.2, 0.6, 0.2], abs=0.01)
    other = duality.Floor(0.01).built_in(rooms()[0])
    with pytest.raises(crl.InputError, match="another model"):
        duality.exact_controller(other).load(tmp_path / "controller.npz")


@settings(max_examples=25, deadline=None, derandomize=True)
@given(st.integers(0, 10_000))
def test_the_gain_is_the_best_from_every_state_of_a_multichain_model(seed):
    """Mostly deterministic moves and whole rewards make many closed classes, cycles and ties."""
    rng = np.random.default_rng(seed)
    targets = np.minimum(np.arange(6)[:, None] + rng.integers(-1, 3, (2, 6, 2)), 5).clip(min=0)
    share = rng.choice([1, 1, 0.5], (6, 2, 1))
    transitions = share * np.eye(6)[targets[0]] + (1 - share) * np.eye(6)[targets[1]]
    model = tabular.Model(transitions, {"reward": rng.integers(1, 4, (6, 2))}, np.full(6, 1 / 6))
    choices = AverageOptimiser(model.dynamics, model.payoffs["reward"][None]).best(np.ones(1))
    # The start gives weight to every state, so a loss in any of them would show.
    achieved = tabular.evaluate(model, np.eye(2)[choices % 2], crl.Average())["reward"]
    assert achieved == pytest.approx(tabular.solve(model, crl.Problem(crl.Average())).value)


@settings(max_examples=5, deadline=None, derandomize=True)
@given(st.integers(0, 10_000))
def test_the_guarantees_of_state_augmentation(case, seed):
    c, rate, epoch, epochs = case(seed, "average"), 0.5, 25, 40
    rule = ProjectedGradient(2, ProjectedGradient.Settings(rate=rate))
    controller = duality.exact_controller(c.model, c.problem, rule=rule, epoch=epoch)
    signals = deploy(controller, c.model, epoch * epochs, count=8, seed=seed).signals
    violations = c.problem.violations(signals.reshape(epochs, epoch, 8, 3).mean(axis=1)[..., 1:])
    assert np.all(violations.mean(axis=0) <= controller.multipliers / (rate * epochs) + 1e-9)
    # ηG²/2 with the violations as they came, tighter than G² = mB²; and 0.01 for noise and transients.
    allowance = rate / 2 * (violations**2).sum(axis=-1).mean() + 0.01
    assert c.problem.sense * (signals[..., 0].mean() - c.solution.value) >= -allowance


def doors(risk=0.0):
    """A hall with three one-way doors. In each room one either works, for its wage, or rests."""
    transitions = np.zeros((4, 3, 4))
    transitions[0], transitions[1:] = np.eye(4)[1:], np.eye(4)[1:, None]
    transitions[0, 1:] = (1 - risk) * transitions[0, 1:] + risk * np.eye(4)[1]
    reward, rest = np.zeros((2, 4, 3))
    reward[1:], rest[1:] = [[9, 9, 9], [4, 0, 0], [3, 2, 2]], [[0, 0, 0], [0, 1, 1], [0, 1, 1]]
    problem = crl.Problem(crl.Average(), [crl.AtLeast("rest", 0.5)])
    return tabular.Model(transitions, {"reward": reward, "rest": rest}, np.eye(4)[0], problem=problem)


def test_it_commits_to_the_best_room_in_which_the_requirement_can_be_met():
    """At λ = 0 the first room pays most and the second next, but the third is best at half time."""
    trace = deploy(duality.exact_controller(doors()), doors(), 1000)
    assert trace.observations[-1] == 3
    assert trace.signals[200:].mean(axis=(0, 1)) == pytest.approx([2.5, 0.5], abs=0.02)


def test_requirements_that_some_or_all_paths_must_miss_are_refused(rooms):
    with pytest.raises(crl.InputError, match="on every path"):
        duality.exact_controller(doors(risk=0.1))
    with pytest.raises(crl.InputError, match="no policy meets"):
        duality.exact_controller(*rooms(0.6, 0.6))


def test_episodes_that_end_are_planned_as_restarting():
    """Quitting pays 2 and starts again, which beats staying for 1, as often as the limit allows."""
    signals = {"reward": [[1, 2], [0, 0]], "quits": [[0, 1], [0, 0]]}
    model = tabular.Model(np.eye(2)[[[0, 1], [1, 1]]], signals, [1, 0])
    controller = duality.exact_controller(model, crl.Problem(crl.Average(), [crl.AtMost("quits", 0.25)]))
    assert deploy(controller, model, 1000).signals[200:].mean(axis=(0, 1)) == pytest.approx(
        [1.25, 0.25], abs=0.02
    )


def test_bad_requests_are_refused(rooms):
    with pytest.raises(crl.InputError, match="average"):
        duality.exact_controller(*rooms(discounted=True))
    with pytest.raises(crl.InputError, match="epoch"):
        duality.exact_controller(*rooms(), epoch=0)
    for room in (-1, 3, 0.5):
        with pytest.raises(crl.InputError, match="state indices"):
            duality.exact_controller(*rooms())(room)
