"""Stages each engine's files and notes when it is finished, so that a run started again does only the rest."""

import logging
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path

import msgspec
import numpy as np

from reportgen.arrays import Singles
from reportgen.explainers import storing
from reportgen.explainers.ranking import leading_sensors
from reportgen.explainers.results import CycleExplanation
from reportgen.pipeline import result_files
from reportgen.pipeline.result_files import ATTRIBUTIONS, CHECKS, EXPLANATIONS, HEADERS, SCORES, EngineWork
from reportgen.pipeline.results import Analysis, Engine
from reportgen.store.workspace import Workspace

REUSABLE = "explanations.msgpack"
_log = logging.getLogger(__name__)


def folder_of(engine: Engine) -> str:
    return f"engines/{engine.folder}/"


class Journal:
    def __init__(self, workspace: Workspace, analysis: Analysis, previous: Mapping[str, Path]) -> None:
        """`previous` names the file of each engine's explanations in the previous run."""
        self.workspace = workspace
        self._engines, self._catalogue, self._previous = analysis.engines, analysis.fleet.catalogue, previous
        self.scores = {engine.id: result_files.score_rows(engine) for engine in analysis.engines.values()}
        self.work = {each.id: work for each in analysis.engines.values() if (work := self._finished_earlier(each))}

    def _finished_earlier(self, engine: Engine) -> EngineWork | None:
        note = self.workspace.note(f"done/{engine.folder}")
        work = msgspec.json.decode(note, type=EngineWork) if note else None
        return work if work and all(self.workspace.restage(*file) for file in work.files.items()) else None

    def keep(self, explanations: Sequence[CycleExplanation]) -> None:
        """A few of one engine's explanations, as soon as they are made."""
        name = f"explained/{self._engines[explanations[0].engine].folder}/{explanations[0].cycle}"
        self.workspace.keep_note(name, storing.dumps(explanations))

    def files_to_recall(self, engine: Engine) -> list[Path]:
        return [*filter(None, [self._previous.get(engine.id)]), *self.workspace.notes(f"explained/{engine.folder}")]

    def recall(self, engine: Engine) -> Iterator[CycleExplanation]:
        """All that the previous run and earlier attempts explained of this engine."""
        for path in self.files_to_recall(engine):
            try:
                yield from storing.loads(path.read_bytes())
            except ValueError as error:
                _log.warning("Engine %s is explained again. %s", engine.id, error)

    def explained(
        self, engine: Engine, flagged: Sequence[CycleExplanation], latest: CycleExplanation | None
    ) -> dict[str, bytes]:
        """Stage an engine's explanations, and return its rows of the result files."""
        rows, files = {SCORES: self.scores[engine.id]}, {}
        if whole := [*flagged, *filter(None, [latest])]:
            files[REUSABLE] = storing.dumps(whole)
        if flagged:
            files[EXPLANATIONS] = result_files.explanation_arrays(flagged)
            rows[ATTRIBUTIONS] = result_files.attribution_rows(flagged, self._catalogue)
            rows[CHECKS] = result_files.check_rows(flagged)
            for name in (ATTRIBUTIONS, CHECKS):
                self.workspace.keep_note(f"{name}/{engine.folder}", rows[name])
        self.work[engine.id] = EngineWork(
            tuple((each.cycle, leading_sensors(each.shap, each.features, self._catalogue)) for each in flagged),
            dict(Counter(name for each in flagged for name, passed in each.checks.items() if not passed)),
            self.workspace.add_all(folder_of(engine), files),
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

    def tables(self) -> dict[str, Iterable[bytes]]:
        """The fleet's scores, attributions and checks, joined from the engines' rows."""
        return {SCORES: [HEADERS[SCORES], *self.scores.values()]} | {
            name: self._table(name) for name in (ATTRIBUTIONS, CHECKS)
        }

    def _table(self, name: str) -> Iterator[bytes]:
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
