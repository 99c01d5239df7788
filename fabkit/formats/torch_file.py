"""The tensors in a torch checkpoint. Only weights are loaded, so a file can't run code."""

import pickle
from pathlib import Path
from typing import Any

import torch

from fabkit.core.errors import FabkitError
from fabkit.formats.files import check_size


def _as_arrays(item: Any, path: Path) -> Any:
    if isinstance(item, torch.Tensor):
        check_size(path, tuple(item.shape), "a tensor")
        tensor = item.detach().to_dense().resolve_conj()
        return (tensor.float() if tensor.dtype == torch.bfloat16 else tensor).numpy()
    if isinstance(item, dict):
        return {key: _as_arrays(value, path) for key, value in item.items()}
    return [_as_arrays(value, path) for value in item] if isinstance(item, list | tuple) else item


def read_torch(path: Path) -> Any:
    """The saved structure, with arrays in place of tensors, wherever they were saved from."""
    try:
        return _as_arrays(torch.load(path, map_location="cpu", weights_only=True), path)
    except pickle.UnpicklingError:
        raise FabkitError(
            f"{path}: holds more than weights, or is damaged, and loading it could run code; "
            "save it again with torch.save(model.state_dict(), ...)"
        ) from None
