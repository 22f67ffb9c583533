"""The versions that a result depends on."""

from functools import cache
from importlib import metadata

import reportgen

_LIBRARIES = (
    "numpy", "pandas", "numba", "tensorflow", "keras", "shap", "lime", "scikit-learn",
    "matplotlib", "seaborn", "jinja2", "weasyprint", "joblib",
)  # fmt: skip


@cache
def library_versions() -> dict[str, str]:
    return {"reportgen": reportgen.__version__} | {name: metadata.version(name) for name in _LIBRARIES}
