"""Results as plain Python values."""

from dataclasses import fields, is_dataclass
from typing import Any

import numpy as np


def public_fields(result: Any) -> dict[str, Any]:
    """Return the fields that a result's repr shows, with lists for arrays and tuples, and dicts for dataclasses."""
    return {f.name: _plain(getattr(result, f.name)) for f in fields(result) if f.repr}


def _plain(value: Any) -> Any:
    if is_dataclass(value):
        return public_fields(value)
    if isinstance(value, np.ndarray):
        return value.tolist()
    if isinstance(value, dict):
        return {key: _plain(item) for key, item in value.items()}
    return [_plain(item) for item in value] if isinstance(value, tuple) else value
