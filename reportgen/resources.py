"""Where the shipped files are: `bundled/` holds links in a checkout and copies in a wheel."""

from pathlib import Path

_BUNDLED = Path(__file__).parent / "bundled"
TEMPLATES = (_BUNDLED / "templates").resolve()
DATA = (_BUNDLED / "data").resolve()
DEMO_DETECTOR = (_BUNDLED / "models" / "demo").resolve()
