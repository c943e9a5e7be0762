"""Taking the overlap search over a corpus's pieces: here, on other cores, or on a cluster."""

import tempfile
import threading
from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from functools import partial
from hashlib import sha256
from pathlib import Path
from typing import Any, TypeVar

import msgspec

from scorecheck.features.contamination.overlap.copies import copy_without
from scorecheck.features.contamination.overlap.index import Index, Target
from scorecheck.features.contamination.overlap.saved import Searched, name_of, resumed
from scorecheck.features.contamination.overlap.search import Sighting, search
from scorecheck.io import parallel, progress
from scorecheck.io.corpus import File, Piece, Stream, pieces_of

T = TypeVar("T")
_INDEX: dict[str, Index] = {}  # the one that this process built last
_BUILDING = threading.Lock()


def _index(digest: str, targets: bytes | Path) -> Index:
    with _BUILDING:
        if digest not in _INDEX:
            raw = targets.read_bytes() if isinstance(targets, Path) else targets
            _INDEX.clear()
            _INDEX[digest] = Index(msgspec.msgpack.decode(raw, type=list[Target]))
        return _INDEX[digest]


def _search(piece: Piece, digest: str, targets: bytes | Path) -> Searched:
    index = _index(digest, targets)
    found = search(index, stream := Stream(piece, index.reach))
    return Searched(name_of(piece), stream.units, stream.read, *found, stream.faults, stream.broken)


def _copy(file: File, dropped: list[int], target: Path, _: bytes | Path) -> float:
    return copy_without(file, dropped, target)


class Scanner:
    """Pieces finish in any order, and the outcome does not depend on it."""

    def __init__(
        self, targets: Sequence[Target], files: Sequence[File], jobs: int | None, client: Any
    ) -> None:
        self.jobs, self.client = jobs, client
        self.targets = msgspec.msgpack.encode(targets)
        self.pieces = [piece for file in files for piece in pieces_of(file)]
        self.done: dict[int, Searched] = {}  # without their sightings
        self.best: dict[int, tuple[Sighting, int]] = {}  # with its piece
        self.copies: Counter[int] = Counter()
        self.checked: list[bool] = []
        self.resumed = 0  # pieces

    def scan(self, resume: Path | None, *, cleaning: bool) -> None:
        digest = sha256(self.targets).hexdigest()
        numbers = {name_of(piece): at for at, piece in enumerate(self.pieces)}

        def keep(at: int | None, searched: Searched) -> None:
            if at is None or at in self.done:
                return
            for seen in searched.sightings:
                self.copies[seen.item] += seen.copies
                earlier, where = self.best.get(seen.item, (None, 0))
                if not earlier or (seen.strength, -at) > (earlier.strength, -where):
                    self.best[seen.item] = seen, at
            tainted = searched.tainted * cleaning
            self.done[at] = msgspec.structs.replace(searched, sightings=[], tainted=tainted)

        save = resumed(resume, digest, lambda saved: keep(numbers.get(saved.piece), saved))
        self.resumed = len(self.done)
        left = [at for at in range(len(self.pieces)) if at not in self.done]
        left.sort(key=lambda at: -self.pieces[at].size)

        def then(task: int, searched: Searched) -> None:
            if not searched.broken:  # the cause may pass, so it is tried again next time
                save(searched)
            keep(left[task], searched)

        tasks = [partial(_search, self.pieces[at], digest) for at in left]
        try:
            self._run(tasks, [self.pieces[at].size for at in left], then)
            self.checked = _index(digest, self.targets).checked.tolist()
        finally:
            _INDEX.clear()

    def firsts(self) -> list[int]:
        """The line or row of its file at which each piece starts."""
        passed: Counter[Path] = Counter()
        firsts = []
        for at, piece in enumerate(self.pieces):
            firsts.append(passed[piece.file.path])
            passed[piece.file.path] += self.done[at].units
        return firsts

    def clean(self, targets: dict[File, Path]) -> tuple[int, list[File], dict[File, float]]:
        """How many lines or rows went, the files too damaged to vouch for, and each copy's loss."""
        dropped: dict[File, set[int]] = defaultdict(set)
        for at, (piece, first) in enumerate(zip(self.pieces, self.firsts(), strict=True)):
            dropped[piece.file].update(first + number for number in self.done[at].tainted)
        broken = {self.pieces[at].file for at, each in self.done.items() if each.broken}
        files = [file for file in dropped if file not in broken]
        tasks = [partial(_copy, f, sorted(dropped[f]), targets[f].absolute()) for f in files]
        shares: dict[int, float] = {}
        self._run(tasks, [file.size for file in files], shares.__setitem__)
        lost = {file: shares[at] for at, file in enumerate(files)}
        return sum(len(dropped[f]) for f in files), [f for f in dropped if f in broken], lost

    def _run(
        self,
        tasks: Sequence[Callable[[bytes | Path], T]],
        sizes: Sequence[int],
        then: Callable[[int, T], None],
    ) -> None:
        with progress.showing(sum(sizes)):
            if self.client:
                from scorecheck.models.scheduler import share_out

                def shown(task: int, result: T) -> None:
                    progress.advance(sizes[task])
                    then(task, result)

                share_out(self.client, tasks, self.targets, shown)
            elif (jobs := min(self.jobs or parallel.processes(sum(sizes), 2**16), len(tasks))) > 1:
                with tempfile.TemporaryDirectory() as folder:
                    (path := Path(folder, "items")).write_bytes(self.targets)
                    parallel.share_out([partial(t, path) for t in tasks], sizes, jobs - 1, then)
            else:
                for at, task in enumerate(tasks):
                    then(at, task(self.targets))
