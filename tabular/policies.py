"""The three kinds of policy that an optimum may need."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np


@dataclass(frozen=True, eq=False)
class Stationary:
    """In state s, draw the action from `probabilities[s]`."""

    probabilities: np.ndarray  # (S, A)
    kind: ClassVar[str] = "stationary"


@dataclass(frozen=True, eq=False)
class TimeDependent:
    """At step t in state s, draw the action from `probabilities[t, s]`."""

    probabilities: np.ndarray  # (T, S, A)
    kind: ClassVar[str] = "time-dependent"


@dataclass(frozen=True, eq=False)
class Switching:
    """One bit of memory. In state s, before acting, switch for good with probability `switch[s]`.

    Act by `before` until then, and by `after` from then on.
    """

    before: np.ndarray  # (S, A)
    after: np.ndarray  # (S, A)
    switch: np.ndarray  # (S,)
    kind: ClassVar[str] = "switching"


Policy = Stationary | TimeDependent | Switching
