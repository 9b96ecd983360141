"""Every figure of one task, and the data that each needs."""

from collections.abc import Callable, Mapping
from pathlib import Path
from typing import TypeVar

import pandas as pd

from crl.core.errors import InputError, RunError
from crl.core.task import PlanarTask
from crl.studies.reporting.bands import draw_curves
from crl.studies.reporting.boxes import draw_boxes
from crl.studies.reporting.contest import Contest
from crl.studies.reporting.maps import draw_curricula, draw_surveys, median_survey
from crl.studies.results import Result, read_table
from crl.studies.style import Look
from crl.studies.survey import survey
from crl.training.agents import load_policy
from crl.training.folder import SURVEY
from crl.training.judging import evaluation_plan
from crl.training.stored import STAND_INS, stored_plan

T = TypeVar("T")


class Figures:
    """Draws them. `drawn` has the PNG file of each kind, and `notes` says what had to be left out."""

    def __init__(self, contest: Contest, looks: Mapping[str, Look], place: Callable[[str], Path]) -> None:
        self.contest, self.place = contest, place
        self.drawn: dict[str, Path] = {}
        self.notes: list[str] = []
        self.methods = [method for method in contest.methods if contest.finished(method)]
        if not self.methods:
            return
        draw_boxes(contest, looks, self._file("boxes"))
        draw_curves(contest, looks, self._file("curves"))
        if episodes := self._episodes():
            chart = self._tried("the map", _chart, contest.finished(self.methods[0])[0])
            if any(map(len, episodes.values())):
                draw_curricula(episodes, contest.settings.at, chart, self._file("curriculum"))
            self._draw_surveys(chart)

    def _episodes(self) -> dict[str, pd.DataFrame]:
        """Those of each method's first run, if they have contexts."""
        found = {}
        for run in (self.contest.finished(method)[0] for method in self.methods):
            table = self._tried("the curriculum", _training_episodes, run)
            if table is not None and table.columns.str.startswith("context/").any():
                found[f"{run.entry.method}\nseed {run.entry.seed}"] = table
        return found

    def _draw_surveys(self, chart: PlanarTask | None) -> None:
        medians = {}
        for method in self.methods:
            tried = (self._tried("the target", _survey, run) for run in self.contest.finished(method))
            if tables := [table for table in tried if table is not None]:
                label = f"{method}\n{len(tables)} of {len(self.contest.runs[method])} runs"
                medians[label] = median_survey(tables)
        if medians:
            outcomes = self.contest.outcomes()
            # Where success tells how well a context goes, the objective adds little.
            measures = [m for m in outcomes if m.key != "objective" or outcomes[0].key != "success"]
            draw_surveys(medians, measures, chart, self._file("targets"))

    def _tried(self, subject: str, read: Callable[[Result], T], run: Result) -> T | None:
        try:
            return read(run)
        except (InputError, KeyError, RunError) as error:
            # What follows a semicolon is advice for other commands.
            cause = f"its files lack {error}" if isinstance(error, KeyError) else str(error).partition(";")[0]
            self.notes.append(f"Cannot draw {subject} of {run.entry.method}, seed {run.entry.seed}: {cause}")
            return None

    def _file(self, kind: str) -> Path:
        return self.drawn.setdefault(kind, self.place(f"{kind}.png"))


def _training_episodes(run: Result) -> pd.DataFrame:
    """Augmentation appends the multipliers to the context, and they are no part of a curriculum."""
    table = read_table(run.folder, "episodes")
    drawn = len(run.problem.names) if run.problem and run.folder.settings()["augment"] else 0
    return table.iloc[:, : table.shape[1] - drawn]


def _chart(run: Result) -> PlanarTask | None:
    """The task, if it has a map. One that would import its author's code is refused."""
    stored = run.folder.settings()
    task = stored_plan(run.folder.path, {key: stored[key] for key in ("task", "problem")} | STAND_INS).task
    return task if isinstance(task, PlanarTask) and len(task.contexts) > 1 else None


def _survey(run: Result) -> pd.DataFrame | None:
    """A sweep has saved it. Any other run is played now, and its folder is left as it is."""
    if run.folder.has(SURVEY):
        return read_table(run.folder, "survey")
    agent = load_policy(run.folder.path)
    plan = evaluation_plan(run.folder, agent)
    return survey(plan, agent) if plan.task.contexts else None
