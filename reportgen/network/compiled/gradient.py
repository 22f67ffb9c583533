"""Gradients from a program that TensorFlow compiles once for each model, kept in the user's cache folder.

It loads in milliseconds, where TensorFlow takes seconds and 700 MB. It is never put in a detector or a package: a
stranger's program could compute anything.
"""

import hashlib
import threading
from collections.abc import Callable
from contextlib import ExitStack, suppress
from importlib import metadata
from pathlib import Path

import platformdirs
from ai_edge_litert.interpreter import Interpreter
from filelock import FileLock

from reportgen.arrays import Singles
from reportgen.network.arrays import Kind, Network
from reportgen.network.native_log import native_log_silenced
from reportgen.network.scorer import GRADIENT_BATCH, in_batches
from reportgen.store.files import write_atomically

# The program spells out every step, each with its own copy of the weights. Past these, XLA's loops cost less.
_MOST_RECURRENT_STEPS = 200
_MOST_WEIGHTS_OVER_STEPS = 10_000_000

# A release that changes one of these compiles afresh.
_SOURCES = ("compiled/gradient_compiler.py", "keras_scorer.py", "arrays.py")
_DIGEST_BYTES = 32


class CompiledGradient:
    def __init__(self, program: bytes) -> None:
        with native_log_silenced():
            self._interpreter = Interpreter(model_content=program, num_threads=1)
            self._interpreter.allocate_tensors()
        self._input = self._interpreter.get_input_details()[0]["index"]
        self._output = self._interpreter.get_output_details()[0]["index"]
        self._one_at_a_time = threading.Lock()

    def gradients(self, windows: Singles) -> Singles:
        return in_batches(self._run, windows, GRADIENT_BATCH)

    def _run(self, batch: Singles) -> Singles:
        with self._one_at_a_time:
            self._interpreter.set_tensor(self._input, batch)
            self._interpreter.invoke()
            gradients: Singles = self._interpreter.get_tensor(self._output)
        return gradients


def compiled_gradient(model_file: bytes, network: Network, steps: int) -> CompiledGradient | None:
    """None for a network that is too large to spell out, or that LiteRT cannot run."""
    recurrent = sum(layer.kind != Kind.DENSE for layer in network.layers)
    weights = sum(layer.kernel.size + layer.recurrent_kernel.size for layer in network.layers)
    if recurrent * steps > _MOST_RECURRENT_STEPS or weights * steps > _MOST_WEIGHTS_OVER_STEPS:
        return None

    def compile_now() -> bytes:
        from reportgen.network.compiled.gradient_compiler import compile_gradient

        return compile_gradient(model_file, network)

    makers = f"{metadata.version('tensorflow')} {metadata.version('keras')} {GRADIENT_BATCH}".encode()
    sources = b"".join((Path(__file__).parents[1] / source).read_bytes() for source in _SOURCES)
    try:
        return CompiledGradient(_kept(hashlib.sha256(makers + sources + model_file).hexdigest(), compile_now))
    except Exception:  # LiteRT has fewer operations than TensorFlow, which then gives the same gradients itself
        return None


def _kept(name: str, make: Callable[[], bytes]) -> bytes:
    """One process makes the content while the others wait. Where nothing can be written, each makes its own."""
    try:
        path = platformdirs.user_cache_path("reportgen") / name
    except RuntimeError:  # the user has no home
        return make()
    with ExitStack() as lock:
        with suppress(OSError):
            path.parent.mkdir(0o700, parents=True, exist_ok=True)  # a program holds the model's weights
            lock.enter_context(FileLock(path.with_suffix(".lock")))
        with suppress(OSError):
            stored = path.read_bytes()
            if hashlib.sha256(content := stored[_DIGEST_BYTES:]).digest() == stored[:_DIGEST_BYTES]:
                return content
        content = make()
        with suppress(OSError):
            write_atomically(path, hashlib.sha256(content).digest() + content)
        return content
