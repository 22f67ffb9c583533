"""Each job's options. The job `name` is the function `name(options, progress)` in `jobs/name.py`."""

from reportgen.arguments import Options
from reportgen.jobs.options.delivery import MailOptions, PackageOptions, VerifyOptions
from reportgen.jobs.options.detectors import FetchOptions, ImportOptions, TrainOptions
from reportgen.jobs.options.reporting import EvaluateOptions, ExplainOptions, RunOptions

JOBS: dict[str, type[Options]] = {
    "run": RunOptions,
    "evaluate": EvaluateOptions,
    "explain": ExplainOptions,
    "train": TrainOptions,
    "import_model": ImportOptions,
    "fetch": FetchOptions,
    "package": PackageOptions,
    "verify": VerifyOptions,
    "mail": MailOptions,
}
