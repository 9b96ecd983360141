"""Storm's DRN text format."""

import re
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from crl.core.errors import InputError
from tabular.limits import require_within
from tabular.model import Model
from tabular.readers.listing import Listing, labelled_model, named_actions

Lines = Iterator[tuple[int, str]]
ITEM = re.compile(r"(state|action)\s+([^\s\[]+)\s*(?:\[([^\]]*)\])?(.*)")


def read(path: Path) -> Model:
    with path.open(encoding="utf-8-sig") as file:
        stripped = ((number, line.strip()) for number, line in enumerate(file, 1))
        lines = ((number, line) for number, line in stripped if line and not line.startswith("//"))
        body = Body(_header(lines))
        for number, line in lines:
            try:
                body.take(line)
            except (ValueError, ZeroDivisionError) as error:
                raise InputError(f"line {number}, {line[:60]!r}: {error}") from None
    return body.model()


def _header(lines: Lines) -> dict[str, list[str]]:
    """The words that follow each @key, up to @model."""
    header: dict[str, list[str]] = defaultdict(list)
    key = ""
    for _, line in lines:
        words = line.replace(":", " ", 1).split() if line.startswith("@") else line.split()
        key = words.pop(0) if line.startswith("@") else key
        if key == "@model":
            break
        header[key] += words
    if (kind := " ".join(header["@type"]).upper()) not in ("MDP", "DTMC"):
        raise InputError(f"@type must be MDP or DTMC, not {kind!r}")
    if header["@parameters"]:
        raise InputError("parametric models cannot be solved; give the parameters values first")
    if not "".join(header["@nr_states"]).isdecimal():
        raise InputError("@nr_states must be followed by the number of states")
    return header


class Body:
    """Gathers the lines after @model. A step earns its state's rewards plus its action's."""

    def __init__(self, header: dict[str, list[str]]) -> None:
        self.count, self.announced = int("".join(header["@nr_states"])), header["@nr_choices"]
        require_within("states", self.count)
        self.names = header["@reward_models"] or ["reward"]
        self.labels: dict[str, list[int]] = defaultdict(list)
        self.choices: list[tuple[int, int, str, list[float]]] = []  # state, position, label, rewards
        self.transitions: list[tuple[int, int, float]] = []  # choice, successor, probability
        self.state, self.position, self.state_rewards = -1, 0, [0.0]

    def take(self, line: str) -> None:
        if line[0].isdigit() and self.position:
            successor, _, probability = line.partition(":")
            self.transitions.append((len(self.choices) - 1, int(successor), _number(probability)))
        elif not (item := ITEM.fullmatch(line)):
            raise ValueError("expected a state, an action of a state, or a successor of an action")
        elif item[1] == "state":
            if int(item[2]) != self.state + 1:
                raise ValueError(f"expected state {self.state + 1}")
            self.state, self.position, self.state_rewards = self.state + 1, 0, self._rewards(item[3])
            for label in re.findall(r'"[^"]*"|\S+', item[4]):
                self.labels[label.strip('"')].append(self.state)
        else:
            earned = [a + b for a, b in zip(self.state_rewards, self._rewards(item[3]), strict=True)]
            self.choices.append((self.state, self.position, "" if item[2].isdigit() else item[2], earned))
            self.position += 1

    def _rewards(self, text: str | None) -> list[float]:
        rewards = [_number(part) for part in text.split(",")] if text else [0.0] * len(self.names)
        if len(rewards) != len(self.names):
            raise ValueError(f"expected {len(self.names)} rewards, one for each of {self.names}")
        return rewards

    def model(self) -> Model:
        self._require_complete()
        state, position, label, earned = map(np.array, zip(*self.choices, strict=True))
        choice, successor, probability = map(np.array, zip(*self.transitions, strict=True))
        if len(bare := np.setdiff1d(np.arange(len(state)), choice)):
            raise InputError(f"an action of state {state[bare[0]]} has no successor")
        actions, action = named_actions(state, position, label)
        listing = Listing(range(self.count), actions, state[choice], action[choice], successor, probability)
        return labelled_model(listing, dict(zip(self.names, earned[choice].T, strict=True)), self.labels)

    def _require_complete(self) -> None:
        if self.state + 1 != self.count or not self.transitions:
            raise InputError(
                f"@nr_states is {self.count}, but {self.state + 1} states with transitions follow"
            )
        if self.announced and self.announced != [str(len(self.choices))]:
            raise InputError(f"@nr_choices is {self.announced[0]}, but {len(self.choices)} actions follow")


def _number(text: str) -> float:
    above, slash, below = text.partition("/")
    return float(above) / float(below) if slash else float(text)
