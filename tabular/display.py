"""A solution as tables for the terminal."""

from collections.abc import Iterable, Sequence
from itertools import islice

import numpy as np
from rich import box
from rich.console import Console
from rich.table import Table

from tabular.frontiers import Frontier
from tabular.model import Model
from tabular.policies import Policy, Switching
from tabular.solution import Solution

POLICY_ROWS = 20


def show(model: Model, solution: Solution, frontier: Frontier | None) -> None:
    console = Console(markup=False, emoji=False, highlight=False)
    console.print(*_verdict(solution), _setting(model, solution), sep="\n", soft_wrap=True)
    if solution.policy is not None:
        console.print(_signals(solution))
        console.print(f"{solution.policy.kind} policy")
        console.print(_policy(model, solution.policy))
    if frontier is not None:
        accuracy = f"to within {frontier.error:.2g}" if frontier.error else "with every breakpoint"
        console.print(f"the optimum against the limit on {frontier.name}, {accuracy}", soft_wrap=True)
        rows = ([f"{number:.8g}" for number in row.values()] for row in frontier.rows())
        console.print(_table(("limit", "optimum", "multiplier from here"), rows))


def _verdict(solution: Solution) -> list[str]:
    problem, proof = solution.problem, solution.certificate
    if proof is not None:
        return [
            f"optimal: {problem.objective} = {proof.value:.10g}",
            f"certificate: bound {proof.bound:.10g}, gap {proof.gap:.1e}, violation {proof.violation:.1e}",
        ]
    if solution.status == "unbounded":
        return [f"unbounded: a policy can repeat a cycle that improves {problem.objective} without end"]
    named = dict(zip(problem.names, problem.constraints, strict=True))
    loosened = [
        f"{named[name].signal} {named[name].symbol} {named[name].bound + named[name].sign * amount:.12g}"
        for name, amount in solution.relaxation.items()
    ]
    return [
        f"infeasible: no policy meets {' and '.join(str(named[name]) for name in solution.clash)}",
        f"the smallest relaxation that would do: {' and '.join(loosened)}",
    ]


def _setting(model: Model, solution: Solution) -> str:
    starts, final = np.flatnonzero(model.initial), np.flatnonzero(model.final)
    start = f"from {model.states[starts[0]]}" if len(starts) == 1 else f"from {len(starts):,} start states"
    ends = ", ".join(str(model.states[state]) for state in final[:8]) + ", ..." * (len(final) > 8)
    setting = (
        f"{solution.problem.criterion} {start}; {len(model.states):,} states, {len(model.actions):,} actions"
    )
    return f"{setting}; episodes end in {ends}" if ends else setting


def _signals(solution: Solution) -> Table:
    problem, values = solution.problem, solution.values
    rows = [
        [
            problem.objective,
            f"{values[problem.objective]:.10g}",
            "maximise" if problem.sense > 0 else "minimise",
        ]
    ]
    for name, constraint in zip(problem.names, problem.constraints, strict=True):
        multiplier = f"{solution.multipliers[name]:.7g}" if solution.multipliers else ""
        rows.append(
            [
                name,
                f"{values[constraint.signal]:.10g}",
                f"{constraint.symbol} {constraint.bound:.10g}",
                multiplier,
            ]
        )
    rows += [[name, f"{value:.10g}"] for name, value in values.items() if name not in problem.signals]
    return _table(("signal", "value", "goal", "multiplier"), rows)


def _policy(model: Model, policy: Policy) -> Table:
    def mix(probabilities: np.ndarray) -> str:
        shown = [(model.actions[a], probabilities[a]) for a in np.flatnonzero(probabilities > 1e-9).tolist()]
        return str(shown[0][0]) if len(shown) == 1 else ", ".join(f"{name} ({p:.4g})" for name, p in shown)

    states = np.flatnonzero(~model.final).tolist()
    if isinstance(policy, Switching):
        header, count = ["state", "before", "chance to switch", "after"], len(states)
        rows = (
            [str(model.states[s]), mix(policy.before[s]), f"{policy.switch[s]:.4g}", mix(policy.after[s])]
            for s in states
        )
    elif policy.probabilities.ndim == 2:
        header, count = ["state", "action"], len(states)
        rows = ([str(model.states[s]), mix(policy.probabilities[s])] for s in states)
    else:
        header, count = ["step", "state", "action"], len(states) * len(policy.probabilities)
        rows = (
            [str(t), str(model.states[s]), mix(rule[s])]
            for t, rule in enumerate(policy.probabilities)
            for s in states
        )
    table = _table(header, islice(rows, POLICY_ROWS))
    if count > POLICY_ROWS:
        table.caption, table.min_width = f"{count - POLICY_ROWS:,} more rows: --policy FILE.csv", 42
    return table


def _table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> Table:
    table = Table(box=box.SIMPLE_HEAD, caption_justify="left")
    for title in header:
        table.add_column(title, overflow="fold")
    for row in rows:
        table.add_row(*row)
    return table
