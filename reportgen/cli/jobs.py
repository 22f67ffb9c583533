"""The commands that make detectors and reports. An option that is not given is left to the Python function."""

from __future__ import annotations

import argparse
import re
from collections.abc import Callable
from pathlib import Path
from typing import Any

import reportgen
from reportgen.cli.summary import print_detector, print_run
from reportgen.progress import Progress

_DATA_HELP = "a file of sensor histories, or NASA's folder or zip with --subset"
_HISTORIES_HELP = "whether the training engines ran to failure or stayed healthy"


class _Listing(argparse.Action):
    """A list with commas, to which each repeat of the option adds."""

    def __call__(
        self, _: argparse.ArgumentParser, args: argparse.Namespace, text: Any, flag: str | None = None
    ) -> None:
        setattr(args, self.dest, f"{getattr(args, self.dest)},{text}" if self.dest in args else text)


def add_commands(commands: argparse._SubParsersAction[argparse.ArgumentParser]) -> None:
    def command(name: str, about: str, handler: Callable[..., int]) -> argparse.ArgumentParser:
        parser = commands.add_parser(name, help=about, description=about, argument_default=argparse.SUPPRESS)
        parser.set_defaults(handler=handler)
        return parser

    run = command("run", "score, explain and report on a fleet; with no DATA, the simulated demo", _run)
    _add_evaluation(run)
    _add_reports(run)
    _add_evaluation(command("evaluate", "write scores, statuses and detection figures, and no reports", _evaluate))

    explain = command("explain", "explain any scored cycle of a finished run", _explain)
    explain.add_argument("run", type=Path, metavar="RUN", help="the run's folder")
    explain.add_argument("--engine", required=True, metavar="ID")
    explain.add_argument("--cycle", type=int, required=True, metavar="N")
    explain.add_argument("--cross-check", action="store_true", help="also run the stock library calls and compare")

    train = command("train", "train a detector", _train)
    train.add_argument("data", nargs="?", type=Path, default=None, metavar="DATA", help=_DATA_HELP)
    train.add_argument("--demo", action="store_true", help="train on the simulated fleet instead of DATA")
    _add_detector_folder(train)
    _add_reading(train)
    _add_recipe(train)

    _add_importing(command("import-model", "make a detector from your own Keras autoencoder", _import_model))

    fetch = command("fetch", "download NASA's C-MAPSS files and check them", _fetch)
    fetch.add_argument("--out", type=Path, metavar="DIR", help="default: data/cmapss")
    fetch.add_argument("--url", help="a mirror of NASA's archive")


def _add_evaluation(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("data", nargs="?", type=Path, default=None, metavar="DATA", help=_DATA_HELP)
    parser.add_argument("--model", type=Path, metavar="DIR", help="a detector from train or import-model")
    parser.add_argument(
        "--train", type=Path, metavar="FILE", help="train on these histories, once, and keep the result"
    )
    parser.add_argument("--out", type=Path, metavar="DIR", help="default: a folder of its own under output/")
    parser.add_argument("--replace", action="store_true", help="replace a different finished run in --out")
    parser.add_argument("--engines", action=_Listing, metavar="3,34", help="only these engines")
    parser.add_argument("--scaled", action="store_true", help="DATA is already scaled for the detector")
    _add_reading(parser)
    parser.add_argument("--train-columns", **_MAPPING, help="for the --train file, if --columns does not suit it")
    _add_recipe(parser)


def _add_reading(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument_group("reading the data").add_argument
    add("--subset", metavar="FD001", help="which of NASA's four")
    add("--rul", type=Path, metavar="FILE", help="each engine's remaining life")
    add("--columns", **_MAPPING, help='as in "EGT=sensor4,Note=ignore"')
    add("--catalogue", type=Path, metavar="FILE", help="names and units, for a fleet that is not C-MAPSS")


def _pairs(text: str) -> list[tuple[str, str]]:
    # A header may hold commas; a meaning holds none.
    pairs = re.findall(r"(.+?)=([^,=]+)(?:,|$)", text)
    if ",".join(map("=".join, pairs)) != text.removesuffix(","):
        raise argparse.ArgumentTypeError(f"{text!r} is not a list of HEADER=MEANING")
    return [(header.strip(), meaning.strip()) for header, meaning in pairs]


_MAPPING: dict[str, Any] = {"type": _pairs, "action": "extend", "metavar": "HEADER=MEANING,..."}


def _add_recipe(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument_group("training").add_argument
    add("--histories", type=str.lower, choices=["failed", "healthy"], help=_HISTORIES_HELP)
    add("--recipe", type=str.lower, choices=["default", "classic"])
    add("--cell", type=str.lower, choices=["lstm", "gru"], help="default: lstm")
    add("--seed", type=int, metavar="N", help="default: 0")
    add("--window", type=int, metavar="CYCLES", help="default: 10")
    add("--healthy-fraction", type=float, metavar="X", help="the share of each life that counts as healthy")
    add("--use-settings", action=argparse.BooleanOptionalAction, help="as network inputs (default: classic only)")
    add("--recall", type=float, metavar="X", help="what the threshold aims at, given failed histories")
    add("--false-alarm-rate", type=float, metavar="X", help="what it aims at, given healthy ones")
    add("--multiplier", type=float, metavar="K", help="threshold = mean + K sd of healthy scores (classic: 2.5)")
    add("--threshold", type=float, metavar="X", help="a fixed threshold")


def training_flags() -> set[str]:
    parser = argparse.ArgumentParser(add_help=False)
    _add_recipe(parser)
    return {"--train", "--train-columns", *parser._option_string_actions}


def _add_reports(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument_group("reports").add_argument
    add("--format", action=_Listing, metavar="html,pdf", help="default: both")
    add("--lang", action=_Listing, metavar="en,es", help="default: en")
    add("--previous", type=Path, metavar="RUN", help="say what changed since this run")
    add("--limits", type=Path, metavar="FILE", help="acceptance limits to record for the evidence package")
    add("--organisation", metavar="TEXT")
    add("--title", metavar="TEXT")
    add("--fleet-name", metavar="TEXT")
    add("--logo", type=Path, metavar="FILE")
    add("--paper", type=str.lower, choices=["a4", "letter"], help="default: a4")
    add("--templates", type=Path, metavar="DIR", help="templates that override single blocks")
    add = parser.add_argument_group("workers").add_argument
    add("--jobs", type=int, metavar="N", help="default: all cores")
    add("--scheduler", metavar="ADDRESS", help="use this Dask cluster")


def _add_importing(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("file", type=Path, metavar="FILE", help="a .keras or .h5 model")
    add("--train", type=Path, required=True, metavar="DATA", help="the data it was trained on")
    _add_detector_folder(parser)
    add("--scaler", type=Path, metavar="FILE", help="its pickled scikit-learn scaler")
    add("--scaling", type=str.lower, choices=["minmax", "standard"], help="refit a scaler that was lost")
    add("--scaled", action="store_true", help="the training data is already scaled")
    add("--features", action=_Listing, metavar="sensor9,sensor14", help="the model's inputs, in order")
    add("--threshold", type=float, metavar="X", help="default: mean + 2.5 sd of the training scores")
    add("--histories", type=str.lower, choices=["failed", "healthy"], help=_HISTORIES_HELP)
    _add_reading(parser)


def _add_detector_folder(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--out", type=Path, required=True, metavar="DIR", help="the detector's folder")
    parser.add_argument("--replace", action="store_true", help="replace a different detector in it")


def _keywords(args: argparse.Namespace) -> dict[str, Any]:
    keywords = {name: value for name, value in vars(args).items() if name not in ("handler", "config")}
    return keywords | {name: dict(keywords[name]) for name in ("columns", "train_columns") if name in keywords}


def _run(args: argparse.Namespace, progress: Progress) -> int:
    result = reportgen.run(**_keywords(args), progress=progress)
    print_run(result)
    return 1 if result.failures else 0


def _evaluate(args: argparse.Namespace, progress: Progress) -> int:
    print_run(reportgen.evaluate(**_keywords(args), progress=progress))
    return 0


def _explain(args: argparse.Namespace, _: Progress) -> int:
    print(reportgen.explain(**_keywords(args)))
    return 0


def _train(args: argparse.Namespace, progress: Progress) -> int:
    print_detector(reportgen.train(**_keywords(args), progress=progress), args.out)
    return 0


def _import_model(args: argparse.Namespace, progress: Progress) -> int:
    print_detector(reportgen.import_model(**_keywords(args), progress=progress), args.out)
    return 0


def _fetch(args: argparse.Namespace, progress: Progress) -> int:
    print(f"NASA's files are in {reportgen.fetch(**_keywords(args), progress=progress)}")
    return 0
