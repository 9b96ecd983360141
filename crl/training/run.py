"""A finished run, as Python sees it."""

from pathlib import Path
from typing import Any

from crl.training.agents import load_policy
from crl.training.folder import SUMMARY, TIMING, RunFolder
from crl.training.plan import Plan


class Run:
    """A finished run. It reads from its folder."""

    def __init__(self, path: str | Path, plan: Plan) -> None:
        self.folder, self.plan = RunFolder(path), plan
        self.path = self.folder.path

    @property
    def summary(self) -> dict[str, Any]:
        return self.folder.read_json(SUMMARY)

    @property
    def seconds(self) -> dict[str, float]:
        """The wall time of each part of the loop."""
        return self.folder.read_json(TIMING)

    @property
    def policy(self) -> Any:
        """A fresh `Policy`, or a `Controller` if the run was augmented."""
        return load_policy(self.path, **self.plan.agent_parts)

    def table(self, name: str = "metrics") -> Any:
        """ "metrics", "episodes" or "curriculum", as a pandas DataFrame."""
        import pandas as pd

        return pd.read_csv(self.path / f"{name}.csv")

    def __repr__(self) -> str:
        return f"Run({str(self.path)!r})"
