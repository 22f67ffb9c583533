"""The wheel, used away from the checkout."""

import os
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest

from tests import outside

ROOT = Path(__file__).parents[1]


@pytest.fixture(scope="module")
def wheel(tmp_path_factory):
    folder = tmp_path_factory.mktemp("wheel")
    ignored = shutil.ignore_patterns(".*", "__pycache__", "*.egg-info", "build", "output")
    source = shutil.copytree(ROOT, folder / "source", symlinks=True, ignore=ignored)
    (source / "models/private").mkdir()
    (source / "models/private/detector.json").write_text("{}")
    subprocess.run([sys.executable, "-m", "build", "--no-isolation", "--outdir", folder, source], check=True)
    return next(folder.glob("*.whl"))


def test_the_wheel_holds_one_typed_package_and_only_the_demo_detector(wheel):
    names = zipfile.ZipFile(wheel).namelist()
    assert {name.split("/")[0] for name in names if ".dist-info" not in name} == {"reportgen"}
    assert "reportgen/py.typed" in names
    assert {Path(name).parent.name for name in names if "/models/" in name} == {"demo"}
    assert {Path(name).suffix for name in names if "/data/" in name} == {".csv", ".toml"}


def test_the_demo_runs_from_a_read_only_install_with_a_read_only_home(wheel, tmp_path):
    temporary = tmp_path / "tmp"
    temporary.mkdir()
    inherited = {name: value for name, value in os.environ.items() if not name.startswith(("XDG_", "NUMBA_", "MPL"))}
    site = tmp_path / "site"
    zipfile.ZipFile(wheel).extractall(site)
    for path in (site, *site.rglob("*")):
        path.chmod(0o555)
    program = "import reportgen.cli.main as cli; assert '/site/' in cli.__file__; cli.launch()"
    finished = subprocess.run(
        [*outside.without_privileges(), sys.executable, "-c", program, "run"],
        cwd=tmp_path,
        env=inherited | {"PYTHONPATH": str(site), "HOME": str(site), "TMPDIR": str(temporary)},
        capture_output=True,
        text=True,
    )
    assert finished.returncode == 0, finished.stderr
    assert len(list(tmp_path.glob("output/demo-*/fleet.pdf"))) == 1
    assert not list(site.rglob("__pycache__"))
    assert all(line.startswith(("No data", "Explaining", "Writing")) for line in finished.stderr.splitlines())
    assert not list(temporary.glob("reportgen*"))
