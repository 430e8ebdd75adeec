"""Parts that stay on Dask's workers. Only what is made of each one travels, to be merged in a tree."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, Any, TypeVar

from obliq.data.alignment import refuse_unaligned
from obliq.data.by import key_arguments
from obliq.data.containers import row_namer
from obliq.data.gather import Selection, is_distributed
from obliq.data.parts import FAN_IN, Parts, file_readers, fold_in_order, numbered, samples_of
from obliq.data.sample import Sample
from obliq.data.tables import as_table
from obliq.errors import ObliqError, require_extra
from obliq.times import DATE_UNIT

with require_extra("dask"):
    import dask

if TYPE_CHECKING:
    from obliq.io.table import FileTable

T = TypeVar("T")

_PIECES_PER_THREAD = 4
_CONNECT_SECONDS = 10

# Such a function takes a partition's number and contents, and gives the samples in it.
Opener = Callable[[Selection, int, Any], Iterator[Sample]]


class ClusterParts(Parts):
    def __init__(self, selection: Selection, partitions: Sequence[Any], opener: Opener, client: Any = None) -> None:
        super().__init__(selection)
        self.partitions, self.opener, self.client = partitions, opener, client

    @classmethod
    def of_files(cls, selection: Selection, table: "FileTable", client: Any) -> "ClusterParts":
        pieces = table.pieces(_PIECES_PER_THREAD * max(sum(client.nthreads().values()), 1))
        return cls(selection, [dask.delayed(piece, traverse=False) for piece in pieces], _open_piece, client)

    @classmethod
    def of_collections(
        cls,
        x: Any,
        y: Any,
        data: Any,
        log: Any,
        missing: Any,
        by: Any = None,
        select: Callable[..., Selection] = Selection,
        **others: Any,
    ) -> "ClusterParts":
        if data is not None:
            if not (is_distributed(data) and hasattr(data, "columns")):
                raise _mixed()
            selection = select(x, y, as_table(data._meta), log=log, missing=missing, by=by, **others)
            if not selection.is_all_named:
                raise _mixed()
            names = list(dict.fromkeys(name for some in selection.wanted for name in some))
            return cls(_with_dates(selection, data), data[names].to_delayed(), _open_partition)
        columns = {"x": x, "y": y} | {name: values for name, values in others.items() if values is not None}
        keys = [] if by is None else key_arguments(by, None)
        for taken in columns.keys() & dict(keys).keys():
            raise ObliqError(f"A key is named {taken}, like an argument. Give it another name: by={{name: values}}.")
        named: Any = {name: None if values is None else name for name, values in others.items()}
        columns |= dict(keys)
        selection = select("x", "y", as_table(columns), log=log, missing=missing, by=list(dict(keys)) or None, **named)
        partitions = _in_step(columns)
        return cls(_with_dates(selection, columns), partitions, _open_partition)

    def fold(self, work: Callable[[Sample], T], merge: Callable[[list[T]], T]) -> T:
        # One task holds the job, so that it travels once to each worker and not once for each partition.
        job = dask.delayed(_Job(self.selection, self.opener, work, merge), traverse=False)
        level = [dask.delayed(_Job.run)(job, number, part) for number, part in enumerate(self.partitions)]
        while len(level) > 1:
            level = [dask.delayed(merge)(level[start : start + FAN_IN]) for start in range(0, len(level), FAN_IN)]
        result: T = level[0].compute(scheduler=self.client)
        return result


class _Job:
    def __init__(
        self, selection: Selection, opener: Opener, work: Callable[[Sample], Any], merge: Callable[[list[Any]], Any]
    ) -> None:
        self.selection, self.opener, self.work, self.merge = selection, opener, work, merge

    def run(self, number: int, partition: Any) -> Any:
        return fold_in_order(
            map(self.work, numbered(self.opener(self.selection, number, partition), number)), self.merge
        )


def _with_dates(selection: Selection, columns: Any) -> Selection:
    """Dask knows each column's type before any row is read."""
    kinds = {argument: getattr(columns[name].dtype, "kind", None) for argument, name in selection.labels.items()}
    selection.time_units = {argument: DATE_UNIT for argument, kind in kinds.items() if kind == "M"}
    return selection


def _open_piece(selection: Selection, number: int, piece: Any) -> Iterator[Sample]:
    from obliq.io.folder import Share

    return samples_of(Share(piece), selection)


def _open_partition(selection: Selection, number: int, columns: Any) -> Iterator[Sample]:
    found = as_table(columns).read(*selection.wanted)
    yield selection.sample(replace(found, locate=partial(_locate, number, row_namer(found.values))))


def _locate(number: int, row_name: Callable[[int], str], index: int) -> str:
    return f"{row_name(index)} of partition {number}"


def _in_step(columns: dict[str, Any]) -> Sequence[Any]:
    """Partitions, each with the same rows of every column."""
    first, *others = columns.values()
    are_arrays = hasattr(first, "chunks")
    for name, column in columns.items():
        if not is_distributed(column) or not hasattr(type(column), "chunks" if are_arrays else "map_partitions"):
            raise _mixed()
        if column.ndim != 1:
            raise ObliqError(f"{name} has {column.ndim} dimensions. Give one, with a value for each point.")
        # A length that Dask does not know is NaN, which equals nothing.
        if are_arrays and sum(column.chunks[0]) == sum(first.chunks[0]):
            columns[name] = column = column.rechunk(first.chunks)
        if column.npartitions != first.npartitions:
            raise ObliqError(f"x and {name} differ in length or in partitions. Take both from one Dask frame.")
    if are_arrays:
        rows = zip(*(column.to_delayed(optimize_graph=False) for column in columns.values()), strict=True)
        return [dict(zip(columns, row, strict=True)) for row in rows]
    # The series share one graph. Computed apart, those of a shuffled frame would each have a different row order.
    join = partial(_side_by_side, list(columns))
    meta = join(*(column._meta for column in columns.values()))
    return list(first.map_partitions(join, *others, align_dataframes=False, meta=meta).to_delayed())


def _side_by_side(names: list[str], *series: Any) -> Any:
    refuse_unaligned(series)
    return series[0].to_frame(names[0]).assign(**{name: s.array for name, s in zip(names, series, strict=True)})


def _mixed() -> ObliqError:
    return ObliqError(
        "Only some of the columns are Dask's, so their rows cannot be paired. "
        "Give Dask arrays for all, or Dask series for all, or name columns of one Dask frame given as data=."
    )


@contextmanager
def on_scheduler(address: str) -> Iterator[None]:
    """Within the block, the workers of this Dask scheduler read the files of moment lines."""
    with require_extra("dask"):
        from distributed import Client
    try:
        client = Client(address, timeout=_CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise ObliqError(
            f"Cannot reach a Dask scheduler at {address!r}: {error}. Give the address that `dask scheduler` printed."
        ) from None
    with client:
        try:
            client.wait_for_workers(1, timeout=_CONNECT_SECONDS)
        except TimeoutError:
            raise ObliqError(f"The scheduler at {address!r} has no workers. Start one with `dask worker`.") from None
        token = file_readers.set(client)
        try:
            yield
        finally:
            file_readers.reset(token)
