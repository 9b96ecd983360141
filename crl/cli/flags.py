"""Flags that several commands share."""

from dataclasses import dataclass
from typing import Annotated, Any

from cyclopts import Parameter

from crl.core.criteria import Average, Criterion, Discounted, Horizon, Total
from crl.core.errors import InputError

JsonFlag = Annotated[bool, Parameter(name="--json", help="Print the result as one JSON object.")]


@Parameter(name="*", group="Problem")
@dataclass(frozen=True)
class ProblemFlags:
    discount: float | None = None
    """Judge by the discounted sum, with this discount."""
    horizon: int | None = None
    """Judge by the sum over this many steps."""
    total: bool = False
    """Judge by the sum until the episode ends."""
    average: bool = False
    """Judge by the long-run average per step."""
    maximize: str | None = None
    """The signal to maximise; "reward" if neither this nor --minimize is given."""
    minimize: str | None = None
    """The signal to minimise."""
    constraint: list[str] | None = None
    """A limit such as "risk<=0.05". Repeat the flag for more."""

    def changes(self) -> dict[str, Any]:
        """What the flags say, for `crl.core.problem.amend`."""
        criteria: list[Criterion] = [Total()] * self.total + [Average()] * self.average
        if self.discount is not None:
            criteria.append(Discounted(self.discount))
        if self.horizon is not None:
            criteria.append(Horizon(self.horizon))
        if len(criteria) > 1:
            raise InputError("give only one of --discount, --horizon, --total and --average")
        given = {
            "criterion": str(criteria[0]) if criteria else None,
            "maximize": self.maximize,
            "minimize": self.minimize,
            "constraints": self.constraint,
        }
        return {key: value for key, value in given.items() if value is not None}


NO_PROBLEM_FLAGS = ProblemFlags()
