"""Reads the arrays of an HDF5 file that nobody has vouched for."""

from typing import Any

import h5py
import numpy as np
from numpy.typing import NDArray

from reportgen.errors import InputError
from reportgen.network.files.known_layers import require_few_bytes

MAX_ENTRIES = 20_000
_BUILT_IN_FILTERS = {h5py.h5z.FILTER_DEFLATE, h5py.h5z.FILTER_SHUFFLE, h5py.h5z.FILTER_FLETCHER32}
_POINTS_OUTSIDE = "The model's weights use HDF5 links or external storage, which could read other files."


def read_arrays(file: h5py.File) -> dict[str, NDArray[Any]]:
    """Every numeric dataset by its path. Nothing is read until all of them are known to be local and small."""
    datasets = {
        path: item for path in entries(file) if isinstance(item := file[path], h5py.Dataset) and item.shape is not None
    }
    for dataset in datasets.values():
        storage = dataset.id.get_create_plist()
        if dataset.external or dataset.is_virtual:
            raise InputError(_POINTS_OUTSIDE)
        if any(storage.get_filter(index)[0] not in _BUILT_IN_FILTERS for index in range(storage.get_nfilters())):
            raise InputError("The model's weights use an HDF5 filter plug-in, which Keras never writes.")
    require_few_bytes(sum(_unpacked_bytes(dataset) for dataset in datasets.values()))
    return {path: np.asarray(dataset) for path, dataset in datasets.items() if dataset.dtype.kind in "fiub"}


def entries(file: h5py.File) -> list[str]:
    """The path of every group and dataset, found without following a link."""
    paths: list[str] = []

    def note(path: str, link: object) -> str | None:
        paths.append(path)
        if not isinstance(link, h5py.HardLink):
            return _POINTS_OUTSIDE
        return f"The model's weights have more than {MAX_ENTRIES:,} entries." if len(paths) > MAX_ENTRIES else None

    if refusal := file.visititems_links(note):
        raise InputError(refusal)
    return paths


def _unpacked_bytes(dataset: h5py.Dataset) -> int:
    cells = max(np.prod(dataset.shape, dtype=object), np.prod(dataset.chunks or (), dtype=object))
    return int(cells * dataset.dtype.itemsize)
