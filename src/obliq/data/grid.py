"""Arrays of any shape, as one cloud for each line of values along an axis."""

import math
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from obliq.arrays import Floats
from obliq.data.alignment import refuse_other_dimensions, refuse_unaligned
from obliq.data.belonging import cluster_codes, dates_given
from obliq.data.gather import Selection, refuse_distributed
from obliq.data.limits import fill_errors
from obliq.data.omit import OmitMarks, read_marks
from obliq.data.provenance import Provenance
from obliq.data.sample import Sample
from obliq.data.scales import LINEAR
from obliq.data.tables import as_table
from obliq.data.values import as_floats, for_kernels
from obliq.data.variables import describe
from obliq.errors import ObliqError
from obliq.io.columns import Columns


class SeriesArray:
    """The arguments are those of `gather`. They broadcast, except that a one-dimensional one lies along the axis."""

    def __init__(
        self, x: Any, y: Any, axis: Any, *, data: Any, counts: Any, log: Any, missing: Any, omit: Any, **per_point: Any
    ) -> None:
        refuse_distributed(x, y, data, counts, omit, *per_point.values())
        table = None if data is None else as_table(data)
        self.selection = selection = Selection(x, y, table, counts, log, missing, omit=omit, **per_point)
        given = selection.given | ({} if omit is None else {"omit": omit})
        given |= {} if selection.cluster is None else {"cluster": selection.cluster}
        given |= selection.limit_marks
        found = Columns([])
        if table is not None:
            found = selection.lenient(table).read(*selection.wanted)
            given |= zip([name for name, value in given.items() if isinstance(value, str)], found.values, strict=True)
        refuse_unaligned(given.values())
        notes, time_units = selection.measures_of(given)
        values, sides = selection.split_limits(given, found) if selection.takes_limits else (given, {})
        arrays = {name: _as_array(values[name], describe(name, selection.labels)) for name in selection.given}
        arrays |= {name: np.asarray(getattr(value, "number", value)) for name, value in selection.constants.items()}
        selection.scales = selection.convert_units(given, arrays)
        arrays |= sides
        self.variables = selection.variables._replace(notes=notes, time_units=time_units)
        if (labels := given.get("cluster")) is not None:
            shape = np.shape(labels)
            arrays["cluster"] = cluster_codes(labels if len(shape) == 1 else np.ravel(labels)).reshape(shape)
        elif "time" not in arrays:
            indexed = [given[name] for name in "xy" if arrays[name].ndim == 1 or axis in (0, -2)]
            if (dates := dates_given(self.variables, arrays, indexed)) is not None:
                arrays["time"], self.variables = dates, self.variables._replace(time="found")
        if omit is not None:
            arrays["omit"] = read_marks(given["omit"]).omits

        most = max(arrays["x"].ndim, arrays["y"].ndim)
        if isinstance(axis, bool) or not isinstance(axis, int | np.integer) or not -most <= axis < most:
            raise ObliqError(f"axis is {axis!r}, and x and y have {most} dimensions. Give the number of one, from 0.")
        self.axis = int(axis) % most
        refuse_other_dimensions(given.values(), self.axis)
        along = [-1 if dimension == self.axis else 1 for dimension in range(most)]
        turned = [array.reshape(along) if array.ndim == 1 else array for array in arrays.values()]
        try:
            shape = np.broadcast_shapes(turned[0].shape, turned[1].shape)
            lines = [np.moveaxis(np.broadcast_to(array, shape), self.axis, -1) for array in turned]
        except ValueError:
            shapes = ", ".join(f"{name} {array.shape}" for name, array in arrays.items() if array.ndim)
            raise ObliqError(
                f"The shapes do not match: {shapes}. Give one shape, or a single line of values along axis {axis}."
            ) from None
        self.shape, self.length = lines[0].shape[:-1], shape[self.axis]
        self.count = math.prod(self.shape)
        self._lines = {name: array.reshape(self.count, self.length) for name, array in zip(arrays, lines, strict=True)}
        self.omits = self._lines.pop("omit", None)
        self.variables = self.variables._replace(notes=notes + fill_errors(self._lines))

    @property
    def as_columns(self) -> tuple[Floats, Floats] | None:
        """x and y with a column for each cloud, if they are stored so and are all that a fit needs."""
        x, y = (self._lines[name].T for name in "xy")
        is_plain = len(self._lines) == 2 and self.omits is None and self.selection.scales is LINEAR
        is_stored_so = all(each.dtype == np.float64 and each.flags.c_contiguous for each in (x, y))
        return (for_kernels(x), for_kernels(y)) if is_plain and is_stored_so else None

    def sample(self, some: slice) -> Sample:
        """The rows of these clouds, one cloud after another."""
        columns = {
            name: for_kernels(np.ascontiguousarray(lines[some], np.float64).ravel())
            for name, lines in self._lines.items()
        }
        selection = self.selection
        sample = Sample(
            columns,
            self.variables._replace(scales=LINEAR),
            Provenance(partial(self._locate, some.start), selection.missing),
        )
        marks = None if self.omits is None else OmitMarks(self.omits[some].ravel())
        return sample.without(marks).prepared(selection.scales)

    def _locate(self, first: int, row: int) -> str:
        index = [int(i) for i in np.unravel_index(first + row // self.length, self.shape)]
        index.insert(self.axis, row % self.length)
        return f"the element {index}"


def _as_array(values: Any, name: str) -> NDArray[Any]:
    """An image stack in a narrow type is widened a block at a time."""
    is_narrow = type(values) is np.ndarray and values.dtype.kind in "fiub" and values.itemsize < 8
    return values if is_narrow else as_floats(values, name)
