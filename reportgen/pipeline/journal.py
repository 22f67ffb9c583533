"""Stages each engine's files and notes when it is finished, so that a run started again does only the rest."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace

import msgspec
import numpy as np

from reportgen.arrays import Singles
from reportgen.explainers.ranking import leading_features
from reportgen.explainers.results import CycleExplanation
from reportgen.pipeline import result_files
from reportgen.pipeline.analysis import Analysis, Engine
from reportgen.pipeline.result_files import ATTRIBUTIONS, CHECKS, EXPLANATIONS, HEADERS, SCORES, EngineWork
from reportgen.store.workspace import Workspace


def folder_of(engine: Engine) -> str:
    return f"engines/{engine.folder}/"


class Journal:
    def __init__(self, workspace: Workspace, analysis: Analysis) -> None:
        self.workspace = workspace
        self._engines = analysis.engines
        self.work = {each.id: work for each in analysis.engines.values() if (work := self._finished_earlier(each))}

    def _finished_earlier(self, engine: Engine) -> EngineWork | None:
        note = self.workspace.note(f"done/{engine.folder}")
        work = msgspec.json.decode(note, type=EngineWork) if note else None
        return work if work and all(self.workspace.restage(*file) for file in work.files.items()) else None

    def explained(self, engine: Engine, explanations: Sequence[CycleExplanation]) -> dict[str, bytes]:
        """Stage an engine's explanations, and return its rows of the result files."""
        rows = {SCORES: result_files.score_rows(engine)}
        self.work[engine.id] = EngineWork()
        if explanations:
            rows[ATTRIBUTIONS] = result_files.attribution_rows(explanations)
            rows[CHECKS] = result_files.check_rows(explanations)
            for name in (ATTRIBUTIONS, CHECKS):
                self.workspace.keep_note(f"{name}/{engine.folder}", rows[name])
            self.work[engine.id] = EngineWork(
                tuple((each.cycle, tuple(leading_features(each.shap, each.features))) for each in explanations),
                dict(Counter(name for each in explanations for name, passed in each.checks.items() if not passed)),
                self.workspace.add_all(
                    folder_of(engine), {EXPLANATIONS: result_files.explanation_arrays(explanations)}
                ),
            )
        return {name: HEADERS[name] + content for name, content in rows.items()}

    def rendered(self, engine: Engine, documents: dict[str, bytes]) -> None:
        work = self.work[engine.id]
        work = self.work[engine.id] = replace(
            work, files=work.files | self.workspace.add_all(folder_of(engine), documents)
        )
        self.workspace.keep_note(f"done/{engine.folder}", msgspec.json.encode(work))

    def failed(self, engine: Engine, reason: str) -> None:
        self.work[engine.id] = replace(self.work.get(engine.id, EngineWork()), failure=reason)

    def table(self, name: str) -> Iterator[bytes]:
        """The fleet's attributions or checks, joined from the engines' rows."""
        yield HEADERS[name]
        for engine in self._with_explanations():
            yield self.workspace.note(f"{name}/{engine.folder}") or b""

    def flagged_shap(self) -> Iterator[tuple[Singles, Singles]]:
        """Each explained engine's flagged windows and their SHAP values."""
        for engine in self._with_explanations():
            with np.load(self.workspace.staged / folder_of(engine) / EXPLANATIONS) as arrays:
                yield arrays["windows"], arrays["shap"].astype(np.float32)

    def _with_explanations(self) -> Iterator[Engine]:
        for engine in self._engines.values():
            if folder_of(engine) + EXPLANATIONS in self.work.get(engine.id, EngineWork()).files:
                yield engine
