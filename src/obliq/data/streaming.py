"""Whether rows come into memory, or are passed over in a large file or on a cluster."""

from collections.abc import Callable, Iterable, Iterator
from itertools import chain
from typing import TYPE_CHECKING, Any, TypeVar

from obliq.data.gather import Selection, is_distributed
from obliq.data.parts import Parts, file_readers, fold_in_order, numbered, samples_of
from obliq.data.sample import Sample
from obliq.data.tables import as_table
from obliq.memory import reuse_freed_memory
from obliq.progress import counter

if TYPE_CHECKING:
    from obliq.io.table import FileTable

T = TypeVar("T")

# A file with fewer rows than this is read whole, not in pieces.
FEWEST_STREAMED_ROWS = 1 << 21
# Parsing text or numbering keys takes far longer than a pass, so up to this much is kept for the next pass.
_KEPT_BYTES = 350_000_000


class _FileParts(Parts):
    def __init__(self, selection: Selection, table: "FileTable") -> None:
        super().__init__(selection)
        self.table = table
        self.passes = 0
        self.kept: list[Sample] | None = None

    def fold(self, work: Callable[[Sample], T], merge: Callable[[list[T]], T]) -> T:
        return fold_in_order(map(work, numbered(self.kept or self._read_and_keep())), merge)

    def _read_and_keep(self) -> Iterable[Sample]:
        samples, room = self._read(), _KEPT_BYTES - 8 * self.table.estimated_rows * sum(map(len, self.selection.wanted))
        is_wanted = self.is_read_again if self.selection.keys else self.table.is_text
        if self.passes or not is_wanted or room < 0:
            return samples
        kept = []
        for sample in samples:
            kept.append(sample)
            if sample.grouping and (room := room - int(sample.grouping.keys.estimated_size())) < 0:
                return chain(iter(kept), samples)
        self.kept = kept
        return kept

    def _read(self) -> Iterator[Sample]:
        reuse_freed_memory()
        self.passes += 1
        left = max(self.table.estimated_rows, 1)
        advance = counter("Reading" if self.passes == 1 else "Reading again, for the interval", left)
        for sample in samples_of(self.table, self.selection):
            yield sample
            advance(step := min(len(sample.x), left - 1))
            left -= step
        advance(left)


def gather_or_stream(
    x: Any, y: Any, *, data: Any, log: Any, missing: Any, select: Callable[..., Selection] = Selection, **columns: Any
) -> Sample | Parts:
    """The arguments are those of `gather`. Dask collections and large files stay where they are."""
    if is_distributed(x, y, data, *columns.values()):
        from obliq.data.cluster import ClusterParts

        return ClusterParts.of_collections(x, y, data, log, missing, select=select, **columns)
    table = None if data is None else as_table(data)
    selection = select(x, y, table, log=log, missing=missing, **columns)
    if table is not None and table.estimated_rows is not None and selection.is_all_named:
        file: Any = table
        if (client := file_readers.get()) is not None:
            from obliq.data.cluster import ClusterParts

            return ClusterParts.of_files(selection, file, client)
        if table.estimated_rows >= FEWEST_STREAMED_ROWS:
            return _FileParts(selection, file)
    return selection.read(table)
