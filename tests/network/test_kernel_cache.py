"""Each `start` imports the kernel anew, as a new process would."""

import importlib
import sys

import numba
import pytest

from reportgen.network.compiled import cache_kept_in
from reportgen.network.compiled.cache import KernelError

KERNEL = """
from cached_helper import factor
from reportgen.network.compiled import cached_kernel

@cached_kernel({arguments})
def scaled(x):
    return factor() * x
"""
HELPER = "import numba\n@numba.njit\ndef factor():\n    return {}\n"


@pytest.fixture
def start(tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    monkeypatch.setattr(numba.config, "CACHE_DIR", "")

    def started(factor=2, arguments="'cached_helper.py'"):
        (tmp_path / "cached_helper.py").write_text(HELPER.format(factor))
        if not (tmp_path / "cached.py").exists():
            (tmp_path / "cached.py").write_text(KERNEL.format(arguments=arguments))
        for name in ("cached", "cached_helper"):
            sys.modules.pop(name, None)
        return importlib.import_module("cached").scaled

    return started


def was_compiled():
    return bool(sys.modules["cached_helper"].factor.signatures)


def test_the_next_process_compiles_nothing(start):
    kernel = start()
    assert (kernel(5), kernel(0.5), was_compiled()) == (10, 1, True)
    kernel = start()
    assert (kernel(5), kernel(0.5), was_compiled()) == (10, 1, False)


def test_a_change_to_another_source_is_compiled(start):
    assert [start(2)(5), start(3)(5)] == [10, 15]


@pytest.mark.parametrize("suffix", ["nbi", "nbc", "seal"])
@pytest.mark.parametrize("damage", [lambda whole: whole[: len(whole) // 2], lambda whole: whole[:9] + whole[:8:-1]])
def test_a_damaged_cache_is_rebuilt_once(start, tmp_path, suffix, damage):
    start()(5)
    [file] = tmp_path.glob(f"__pycache__/*.{suffix}")
    file.write_bytes(damage(file.read_bytes()))
    assert (start()(5), was_compiled()) == (10, True)
    assert (start()(5), was_compiled()) == (10, False)


def test_cached_code_that_fails_its_check_is_rebuilt(start, caplog):
    assert start(2, "check=lambda kernel: kernel(1) == factor.py_func()")(5) == 10
    assert start(3)(5) == 15
    assert "wrong answers" in caplog.text


def test_a_kernel_that_never_passes_is_never_used(start):
    with pytest.raises(KernelError):
        start(2, "check=lambda kernel: kernel(1) == 3")(5)


def test_a_kernel_works_where_nothing_can_be_written(start, tmp_path, monkeypatch):
    (tmp_path / "__pycache__").touch()
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "__pycache__"))
    assert start()(5) == 10
    assert not list(tmp_path.rglob("*.nbc"))


def test_a_kernel_works_on_a_full_disk(start):
    resource = pytest.importorskip("resource")
    kernel, limits = start(), resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (2000, limits[1]))
    try:
        assert kernel(5) == 10
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert start()(5) == 10


def test_a_confined_process_copies_earlier_code(start, tmp_path, monkeypatch):
    start()(5)
    environment = cache_kept_in(tmp_path / "confined")
    monkeypatch.setattr(numba.config, "CACHE_DIR", environment.pop("NUMBA_CACHE_DIR"))  # Numba read it on import
    for name, value in environment.items():
        monkeypatch.setenv(name, value)
    assert (start()(5), was_compiled()) == (10, False)
    assert list((tmp_path / "confined").rglob("*.nbc"))
