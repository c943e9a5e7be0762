"""Who submits how much, and which benchmarks an entry omits that its peers report."""

import numpy as np

from scorecheck.core import wording
from scorecheck.core.reporting import UNIT, columns
from scorecheck.core.result import Column, Table
from scorecheck.features.boards.standing import Part, Standing
from scorecheck.stats import Floats

PEERS, FEWEST_PEERS, USUAL = 10, 4, 0.7
_METHOD = (
    f"An entry's peers are the {PEERS} of other submitters that are nearest in rank and release "
    f"date. It omits a benchmark that {USUAL:.0%} of them report and it has in no version."
)


def submitters(standing: Standing) -> Part:
    board, utility = standing.board, standing.utility
    names = board.facts.labels(standing.by)
    members: dict[str, list[int]] = {}
    for m in standing.order:
        members.setdefault(names[m] or "", []).append(m)
    members.pop("", None)
    if len(members) < 2:
        return Part()
    rows = [
        {
            "submitter": name,
            "entries": len(own),
            "share": len(own) / len(names),
            "unit": utility.unit,
        }
        | {"best": utility.sign * standing.merit[own[0]]}
        | {"median": utility.sign * np.median(standing.merit[own])}
        for name, own in sorted(members.items(), key=lambda each: -len(each[1]))
    ]
    shown = (
        Column("submitter", "label"),
        Column("entries", "count"),
        Column("share", "share"),
        *columns("score", "best", "median"),
        UNIT,
    )
    table = Table.of("Entries by submitter", shown, rows)
    counts = [row["entries"] for row in table]
    finding = (
        f"Its {len(counts):,} submitters have a median of {np.median(counts):g} entries and at "
        f"most {counts[0]:,}. The best of many tries flatters a submitter."
    )
    return Part({"submitters": table}, [finding] * bool(counts[0] >= max(5, 3 * np.median(counts))))


def _ranks(values: Floats) -> Floats:
    """An unknown value is put in the middle."""
    known = np.sort(values[~np.isnan(values)])
    return np.where(np.isnan(values), 0.5, np.searchsorted(known, values) / max(len(known), 1))


def omissions(standing: Standing) -> Part:
    board, seen = standing.board, standing.board.scores.seen
    bases = np.unique([each.base for each in board.benchmarks], return_inverse=True)[1]
    place = np.array([_ranks(standing.merit), _ranks(board.facts.released)])
    rows = []
    for m in standing.order[~seen[board.current][:, standing.order].all(axis=0)]:
        others = np.flatnonzero(standing.clusters != standing.clusters[m])
        distance = np.abs(place[:, others] - place[:, [m]]).sum(axis=0)
        peers = others[np.argsort(distance, kind="stable")[:PEERS]]
        reporting = seen[:, peers].sum(axis=1)
        lacks = board.current & ~np.isin(bases, bases[seen[:, m]])
        rows += [
            board.benchmarks[b].key
            | {"model": board.models[m], "reporting": reporting[b], "peers": len(peers)}
            for b in np.flatnonzero(lacks & (reporting >= USUAL * len(peers)))
            if len(peers) >= FEWEST_PEERS
        ]
    shown = (
        Column("model", "model"),
        *columns("label", "benchmark", "version"),
        Column("reporting", "count", header="peers that report it"),
        Column("peers", "count"),
    )
    table = Table.of("Benchmarks that an entry's peers report and it does not", shown, rows)
    if not rows:
        return Part({"omissions": table})
    entries = wording.count(len({row["model"] for row in table}), "entry lacks", "entries lack")
    finding = f"{entries} a benchmark that most peers report. The table cannot say why."
    return Part({"omissions": table}, [finding], method=_METHOD)
