"""The jobs of scaling.py. Each function prepares its input in the working directory, and returns the job."""

import shutil
import subprocess
import sys
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import NamedTuple

import gymnasium
import numpy as np
import pandas as pd
from teachers import corner_to_corner, teach

import crl
import tabular
from crl.core.registry import find, registered
from crl.training.context_file import format_contexts, read_contexts
from crl.training.plan import make_plan
from crl.training.trainer import Trainer
from tabular import duality

Job = Callable[[], object]
SEED = 77  # nothing was tuned on it
BRIEF = {"seed": SEED, "threads": 1, "evaluation.episodes": 0, "evaluation.final_episodes": 2}


class Case(NamedTuple):
    prepare: Callable[[int], Job]
    size: int = 1
    unit: str = ""  # of the size; without one, the case has only its usual size
    factor: int = 10  # from the usual size to the large one
    is_command: bool = False


def garnet(states: int, criterion=None, costs: int = 1) -> tabular.Model:
    """Each cost is held a little under what random play spends. Under a total, one step in 20 is the last."""
    base, criterion = tabular.models.garnet(states, 4, 5, costs, SEED), criterion or crl.Discounted(0.95)
    ending, steps = 0.05 * (criterion == crl.Total()), 1 if criterion == crl.Average() else 20
    problem = crl.Problem(criterion, [crl.AtMost(name, 0.48 * steps) for name in base.signals[1:]])
    moves, signals = base.dynamics.transitions * (1 - ending), {s: base.signal(s) for s in base.signals}
    return tabular.Model(moves, signals, base.initial, ending=np.full((states, 4), ending), problem=problem)


def trained(task="maze", steps: int = 4000, **settings) -> crl.Run:
    return crl.train(task, out="run", steps=steps, settings=BRIEF | settings, progress=False)


def command(line: str, before: Callable[[int], object] = lambda size: None) -> Callable[[int], Job]:
    def prepare(size: int) -> Job:
        before(size)
        program, *words = line.format(size).split()
        words = [str(Path(sys.executable).with_name(program)), *words]
        return partial(subprocess.run, words, capture_output=True, check=True)

    return prepare


def write_study(runs: int) -> None:
    seeds = list(range(runs))
    Path("study.toml").write_text(f'steps = 4000\n[grid]\ntask = ["maze"]\nseed = {seeds}')


def write_runs(count: int) -> None:
    """Copies of one run, as five methods."""
    config = (trained(steps=100_000, **{"evaluation.episodes": 10}).path / "config.toml").read_text()
    pd.DataFrame({"context/goal_x": [0, 1], "context/goal_y": 6, "context/tolerance": 1}).assign(
        **dict.fromkeys(("success", "objective", "value/cost"), 0)
    ).to_csv("run/survey.csv", index=False)
    for number in range(count):
        own = config.replace(f"seed = {SEED}", f"seed = {number // 5}")
        own = own.replace("passes = 4", f"passes = {1 + number % 5}")
        Path(shutil.copytree("run", f"runs/{number}"), "config.toml").write_text(own)


def reading_a_model(suffix: str, states: int) -> Job:
    model, path = garnet(states), Path(f"model.{suffix}")
    moves = model.dynamics.transitions
    rows = [
        (choice // 4, choice % 4, list(zip(moves.indices[start:end], moves.data[start:end], strict=True)))
        for choice, (start, end) in enumerate(zip(moves.indptr, moves.indptr[1:], strict=False))
    ]
    if suffix == "tra":
        lines = (f"{s} {a} {t} {p}\n" for s, a, successors in rows for t, p in successors)
        path.write_text(f"{states} {len(rows)} {moves.nnz}\n{''.join(lines)}")
    elif suffix == "drn":
        lines = (
            f"state {s} init\n" * (a == 0)
            + f"action {a} [1]\n"
            + "".join(f"{t} : {p}\n" for t, p in successors)
            for s, a, successors in rows
        )
        path.write_text(f"@type: MDP\n@nr_states\n{states}\n@model\n{''.join(lines)}")
    else:
        model.save(path)
    return partial(tabular.read, path)


def reading_contexts(rows: int) -> Job:
    Path("contexts.csv").write_text(format_contexts(np.random.default_rng(SEED).random((rows, 3))))
    return partial(read_contexts, Path("contexts.csv"), ("x", "y", "tolerance"))


def reading_a_layout(hazards: int) -> Job:
    places = np.random.default_rng(SEED).uniform(3, 9, (hazards, 2)).tolist()
    Path("layout.toml").write_text(f'robot = "point"\ngoal = {{}}\nhazards.at = {places}')
    return lambda: make_plan({"task": "layout.toml"}).task.make(1).reset(seed=SEED)


def on_garnet(function: Callable, criterion=None, **keywords) -> Callable[[int], Job]:
    return lambda states: partial(function, garnet(states, criterion), **keywords)


def evaluating_exactly(model: tabular.Model) -> object:
    return tabular.evaluate(model, np.full(model.available.shape, 0.25), model.problem.criterion)


def descending(model: tabular.Model) -> object:
    return crl.dual_descent(duality.ExactOracle(model, model.problem), model.problem, iterations=20)


def stepping(name: str, count: int) -> Job:
    envs = make_plan({"task": name}).task.make(count)
    envs.action_space.seed(SEED)

    def job() -> None:
        envs.reset(seed=SEED)
        for _ in range(20):
            envs.step(envs.action_space.sample())

    return job


def updating(learner: str, steps: int = 4000, costs: int = 1) -> Job:
    """One rollout and its update. The limits are on steps, so that every update hears of them."""
    model = garnet(50, crl.Horizon(20), costs)
    settings = {"task": model, "learner": learner, "rollout": {"steps": steps, "environments": 100}}
    return Trainer(make_plan(BRIEF, settings)).update


def teaching(name: str, episodes: int, **settings) -> Job:
    teacher = find("curriculum", name)(corner_to_corner(3), seed=SEED, **settings)
    return partial(teach, teacher, episodes, np.random.default_rng(SEED))


class Slow(gymnasium.Env):
    """A step takes a millisecond."""

    observation_space = action_space = gymnasium.spaces.Box(-1, 1, (3,))

    def reset(self, *, seed=None, options=None):
        return np.zeros(3, np.float32), {}

    def step(self, action):
        done = time.process_time() + 0.001
        while time.process_time() < done:
            pass
        return action, 0.0, action[0] > 0.5, False, {"cost": 0.0}


def training_slowly(steps: int) -> Job:
    task = crl.GymnasiumTask(Slow, crl.Problem(crl.Total(), [crl.AtMost("cost", 1)]))
    return partial(trained, task, steps)


def acting(calls: int) -> Job:
    policy = trained().policy
    return lambda: [policy(np.zeros(5)) for _ in range(calls)]


def controlling(calls: int) -> Job:
    controller = trained("monitoring-3").policy
    return lambda: [(controller(0), controller.hear({"R1": 1, "R2": 1})) for _ in range(calls)]


def evaluating(episodes: int) -> Job:
    return partial(crl.evaluate, trained().path, episodes=episodes)


def loading_a_study(runs: int) -> Job:
    write_runs(runs)
    return partial(crl.load_study, "runs")


COMMANDS = {
    "import crl": Case(command("python -c __import__('crl')")),
    "crl --help": Case(command("crl --help")),
    "crl list": Case(command("crl list")),
    "crl solve": Case(
        command("crl solve m.csv --discount 0.9", lambda n: garnet(n).save("m.csv")), 1000, "states"
    ),
    "crl train": Case(command("crl train maze --threads 1 --steps {}"), 8000, "steps"),
    "crl resume": Case(command("crl resume run", lambda _: Path(trained().path, "summary.json").unlink())),
    "crl eval": Case(command("crl eval run --episodes {}", lambda _: trained()), 200, "episodes"),
    "crl render": Case(command("crl render run --out episode.gif", lambda _: trained())),
    "crl demo": Case(command("crl demo rl-vs-crl --out demo")),
    "crl sweep": Case(command("crl sweep study.toml --workers 1", write_study), 1, "runs"),
    "crl report": Case(command("crl report runs", write_runs), 10, "runs"),
}
CRITERIA = (crl.Discounted(0.95), crl.Horizon(20), crl.Total(), crl.Average())
PRIMAL_DUAL = (duality.primal_dual, duality.npg_pd, duality.opg_pd, duality.reload)
FINITE = {
    **{f"solve {own}": Case(on_garnet(tabular.solve, own), 500, "states") for own in CRITERIA},
    "solve constraints": Case(
        lambda costs: partial(tabular.solve, garnet(500, costs=costs)), 1, "constraints", factor=20
    ),
    "solve evaluate": Case(on_garnet(evaluating_exactly), 500, "states"),
    "solve frontier": Case(
        lambda n: partial(tabular.frontier, m := garnet(n), m.problem, "cost"), 50, "states"
    ),
    "dual check_duality": Case(on_garnet(duality.check_duality), 200, "states"),
    "dual dual_descent": Case(on_garnet(descending), 200, "states"),
    **{f"dual {own.__name__}": Case(on_garnet(own, iterations=50), 200, "states") for own in PRIMAL_DUAL},
    "dual rpg_pd": Case(on_garnet(duality.rpg_pd, iterations=50, regularisation=0.01), 200, "states"),
    "dual exact_controller": Case(on_garnet(duality.exact_controller, crl.Average()), 200, "states"),
}
CASES = {
    **{name: case._replace(is_command=True) for name, case in COMMANDS.items()},
    **{
        f"read {own}": Case(partial(reading_a_model, own), 2000, "states")
        for own in ("csv", "npz", "drn", "tra")
    },
    "read contexts": Case(reading_contexts, 5000, "rows"),
    "read layout": Case(reading_a_layout, 50, "hazards"),
    **FINITE,
    **{f"step {name}": Case(partial(stepping, name), 10, "environments") for name in registered("task")},
    **{f"learn {name}": Case(partial(updating, name), 4000, "steps") for name in registered("learner")},
    **{
        f"learn {name} constraints": Case(partial(updating, name, 4000), 1, "constraints", factor=20)
        for name in registered("learner")
    },
    # GoalGAN first updates after 800 episodes.
    **{
        f"teach {name}": Case(partial(teaching, name), 800 if name == "goal-gan" else 400, "episodes")
        for name in registered("curriculum")
    },
    "teach scg particles": Case(lambda n: teaching("scg", 400, particles=n), 100, "particles"),
    "train a slow environment": Case(training_slowly, 400, "steps"),
    "call a policy": Case(acting, 1000, "calls"),
    "call a controller": Case(controlling, 1000, "calls"),
    "evaluate": Case(evaluating, 200, "episodes"),
    "load_study": Case(loading_a_study, 10, "runs"),
}
