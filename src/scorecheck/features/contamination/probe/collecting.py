"""Putting the probes to a model, and keeping each reply as it comes."""

import math
from collections import defaultdict
from collections.abc import Sequence
from contextlib import closing
from pathlib import Path

from msgspec.structs import replace

from scorecheck.core import journal
from scorecheck.core.errors import UsageError
from scorecheck.data.items import fingerprint
from scorecheck.data.probes import FORMAT, MARK, Probe
from scorecheck.features.contamination.probe.asking import Ask
from scorecheck.features.run.collector import GIVE_UP
from scorecheck.features.run.planning.plan import LOCAL
from scorecheck.models import progress
from scorecheck.models.backend import Backend
from scorecheck.models.dispatch import Dispatcher, PendingRequest
from scorecheck.models.messages import Failure


class Journal:
    """Rows by the key of their request. With a path, they are also appended to that file."""

    def __init__(self, path: Path | None) -> None:
        self.path = path
        self.file = journal.Saved(path, Probe, MARK, FORMAT)
        self.rows: dict[str | None, list[Probe]] = defaultdict(list)
        for row in self.file.rows():
            self.rows[row.key].append(row)

    def add(self, rows: list[Probe]) -> None:
        self.rows[rows[0].key] = rows
        self.file.add(rows)


class Prober:
    """One model's probes. ``sent`` counts its requests, retries included."""

    def __init__(self, backend: Backend, asks: Sequence[Ask], journal: Journal) -> None:
        self.backend, self.journal, self.label = backend, journal, backend.spec.label
        self.asks = {
            fingerprint([self.label, backend.identity, ask.request, ask.about])[:24]: ask
            for ask in asks
        }
        self.sent = 0
        self.failed: dict[str, str] = {}  # by request
        self.unable: dict[str, str] = {}  # by method
        for key, rows in journal.rows.items():
            if rows[0].model == self.label and key not in self.asks:
                cause = f"This holds probes of {self.label} with other items, settings or weights."
                raise UsageError(cause, "Name another file with --save.", journal.path)

    def collect(self, allowance: float = math.inf) -> list[Probe]:
        """Every row. One whose request failed has an ``error``, and is asked for next time."""
        with progress.showing() as add_bar:
            for method in dict.fromkeys(ask.method for ask in self.asks.values()):
                lacking = [
                    key
                    for key, ask in self.asks.items()
                    if ask.method == method and key not in self.journal.rows
                ]
                if method == "completion" or self.backend.spec.provider in (*LOCAL, "openai"):
                    advance = add_bar(f"{self.label}: {method}", len(lacking))
                    self._ask(method, lacking, allowance - self.sent, advance)
                else:
                    self.unable[method] = "The model gives no log-probabilities."
        rows = [Probe(self.label, method=name, error=why) for name, why in self.unable.items()]
        for key, ask in self.asks.items():
            error = self.failed.get(key, "--max-requests was reached.")
            missing = [Probe(self.label, method=ask.method, error=error, key=key)]
            missing *= ask.method not in self.unable
            rows += self.journal.rows.get(key, missing)
        return rows

    def _ask(
        self, method: str, keys: list[str], allowance: float, advance: progress.Advance
    ) -> None:
        fatal, streak = None, 0
        with closing(Dispatcher(self.backend, allowance)) as dispatcher:
            errands = (PendingRequest(key, self.asks[key].request) for key in keys)
            for errand, outcome, last in (one for lot in dispatcher.run(errands) for one in lot):
                if not last:
                    continue
                advance()
                if isinstance(outcome, Failure):
                    self.failed[errand.key] = outcome.message
                    streak += outcome.kind != "too_long"
                    if streak >= GIVE_UP and not outcome.fatal:
                        outcome.fatal = f"That makes {GIVE_UP} failures in a row."
                        dispatcher.halted = True
                    fatal = fatal or (outcome if outcome.fatal else None)
                    continue
                ask, streak = self.asks[errand.key], 0
                rows = ask.read(ask.about, outcome)
                self.journal.add([replace(r, model=self.label, key=errand.key) for r in rows])
            self.sent += dispatcher.sent
        if fatal and fatal.kind == "unsupported" and method != "completion":
            self.unable[method] = "The server echoes no log-probabilities."
        elif fatal:
            raise UsageError(fatal.message, fatal.fatal or "", self.backend.spec.name)
