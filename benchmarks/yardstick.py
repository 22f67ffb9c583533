"""K: the seconds that the notebook's SHAP call takes for one cycle. python -m benchmarks.yardstick DETECTOR DATA"""

import sys
from pathlib import Path

import numpy as np
import shap

from benchmarks.explanations.truth import Subject, timed


def classic_kernel(subject, window):
    """KernelExplainer with its defaults and 100 background windows, through `model.predict`."""

    def scores(rows):
        windows = np.asarray(rows, np.float32).reshape(-1, *window.shape)
        return np.square(windows - subject.model.predict(windows, verbose=0)).mean(axis=(1, 2))

    references = subject.detector.reference.reshape(-1, window.size)
    return shap.KernelExplainer(scores, references).shap_values(window.ravel(), silent=True)


if __name__ == "__main__":
    subject = Subject(Path(sys.argv[1]), Path(sys.argv[2], "cmapss"), "FD001")
    subject.model.predict(subject.detector.reference, verbose=0)  # tracing is not part of K
    print(timed(classic_kernel, subject, subject.flagged[0][2])[1])
