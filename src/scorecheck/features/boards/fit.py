"""The model of a table, fitted until its chains agree, and tried on the table's own scores."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from shlex import quote

import numpy as np

from scorecheck.core import wording
from scorecheck.core.result import Caveat, Severity
from scorecheck.data.model_details import is_fact
from scorecheck.features.boards.stats.chains import convergence
from scorecheck.features.boards.stats.completion import ASSUMED_ITEMS, Effort, Posterior, complete
from scorecheck.features.boards.table import Board
from scorecheck.features.boards.utility import Utility
from scorecheck.stats import Bools, Floats, Ints

MOST_RHAT, LEAST_DRAWS = 1.05, 100
USUAL = 0.25  # of the models report a benchmark, if its absence is to say anything
MOSTLY = 0.5 + 1e-9  # of a score, predicted
LIKELY = 0.8  # the chance that a model hides scores, from which that is said
_WATCHED = 50  # the leading models, whose merit must have converged

METHOD = (
    "One Bayesian factor model of the table: latent abilities that a developer's models partly "
    "share, a scatter of its own for each benchmark with heavy tails, sampling error where it is "
    "known, and versions as related benchmarks. A model's missing scores may be its weakest, as "
    "far as the table suggests. It is drawn by Gibbs sampling in four chains."
)


@dataclass(frozen=True)
class Fit:
    board: Board
    utility: Utility
    posterior: Posterior

    @cached_property
    def merit(self) -> Floats:
        """Draw, model."""
        return self.utility.merit(self.posterior.true)

    @cached_property
    def mean(self) -> Floats:
        return np.asarray(self.merit.mean(axis=0, dtype=float))

    @cached_property
    def spread(self) -> Floats:
        return np.asarray(self.merit.std(axis=0), float)

    @cached_property
    def predicted(self) -> Floats:
        """The share of each model's merit that rests on predictions."""
        return np.asarray(np.minimum(self.utility.weight @ ~self.board.scores.seen, 1))

    @cached_property
    def diagnostics(self) -> dict[str, float]:
        """The worst of the leading models'."""
        watched = self.merit[:, np.argsort(-self.mean)[:_WATCHED]]
        rhat, draws = convergence(self.posterior.by_chain(watched))
        return {"rhat": float(rhat.max()), "effective_draws": float(draws.min())}

    @property
    def converged(self) -> bool:
        worst = self.diagnostics
        return worst["rhat"] <= MOST_RHAT and worst["effective_draws"] >= LEAST_DRAWS

    def ends(self, draws: Floats) -> Floats:
        tail = self.board.options.alpha / 2
        return np.asarray(np.quantile(draws, [tail, 1 - tail], axis=0), float)

    def caveats(self, contenders: Ints | None = None) -> Iterator[Caveat]:
        board, scores = self.board, self.board.scores
        yield from board.caveats
        if not self.converged:
            message = (
                "The sampler has not settled (R-hat {rhat:.2f}, {effective_draws:.0f} effective "
                "draws), so the figures may move with the seed."
            ).format(**self.diagnostics)
            remedy = "Try another --seed, or drop benchmarks that few models report."
            yield Caveat("not_converged", "warning", message, remedy)
        lone = np.flatnonzero((scores.seen.sum(axis=0) == 1) & (len(board.labels) > 1))
        if names := [board.models[m] for m in sorted(lone, key=lambda m: -self.mean[m])]:
            who = wording.listing([board.short[name] for name in names], 2)
            message = (
                f"{who} {'have' if names[1:] else 'has'} one score, so the rest is a wide guess."
            )
            remedy = f"Run {who} on a second benchmark."
            matters = contenders is None or np.isin(lone, contenders).any()
            yield Caveat(
                "one_score",
                "warning" if matters else "note",
                message,
                remedy,
                len(names),
                models=tuple(names),
            )
        yield from self._hiding(contenders)
        yield from self._directions()
        yield from assumed_errors(board, self.utility)

    def _hiding(self, contenders: Ints | None) -> Iterator[Caveat]:
        likely = np.flatnonzero(self.posterior.hiding >= LIKELY)
        if names := [self.board.models[m] for m in sorted(likely, key=lambda m: -self.mean[m])]:
            who = wording.listing([self.board.short[name] for name in names], 3)
            message = (
                f"The scores missing for {who} may be the weaker ones, and are predicted lower. "
                "The table cannot say why they are missing."
            )
            remedy = f"Run {self.board.short[names[0]]} on the benchmarks that it lacks."
            matters = contenders is not None and np.isin(likely, contenders).any()
            severity: Severity = "warning" if matters else "note"
            yield Caveat(
                "selective_scores", severity, message, remedy, len(names), models=tuple(names)
            )

    def _directions(self) -> Iterator[Caveat]:
        """Benchmarks on which the otherwise better models clearly do worse."""
        scores = self.board.scores
        standard = np.nan_to_num(self.posterior.scale.forward(scores.values))
        others = scores.seen.sum(axis=0) - 1
        against = []
        for b in np.flatnonzero(self.utility.used) if len(standard) > 2 else ():
            both = scores.seen[b] & (others > 0)
            rest = ((standard.sum(axis=0) - standard[b]) / np.maximum(others, 1))[both]
            if both.sum() >= 6 and rest.std() > 0 and standard[b, both].std() > 0:
                r = np.clip(np.corrcoef(rest, standard[b, both])[0, 1], -0.999, 0.999)
                against += [b] * int(r < -0.4 and np.arctanh(r) * np.sqrt(both.sum() - 3) < -3)
        if against:
            names = [self.board.benchmarks[b].name for b in against]
            message = f"The models that do best elsewhere do worst on {wording.listing(names)}."
            way = "lower" if scores.sign[against[0]] > 0 else "higher"
            remedy = f"If {way} is better on {names[0]}, add --{way}-is-better {quote(names[0])}."
            yield Caveat("doubtful_direction", "warning", message, remedy, len(names))


def assumed_errors(board: Board, utility: Utility) -> Iterator[Caveat]:
    scores = board.scores
    unstated = scores.seen & np.isnan(scores.se) & utility.used[:, None]
    if not unstated.any():
        return
    bounded = ~np.isnan(scores.top[unstated.any(axis=1)]).all()
    taken = f"taken as that of {ASSUMED_ITEMS} items" if bounded else "guessed from the table"
    message = f"No n or error comes with {wording.count(unstated.sum(), 'score')}, so the error is "
    message += f"{taken}."
    severity: Severity = "note" if bounded else "warning"
    yield Caveat(
        "assumed_error",
        severity,
        message,
        "Give each score its n or se, in a column of that name.",
        int(unstated.sum()),
    )


def usual_benchmarks(board: Board, utility: Utility) -> Bools:
    """Those that a model could be expected to report, so that a hole may be a hidden score."""
    live = (board.current | utility.used) & [not is_fact(each.name) for each in board.benchmarks]
    seen = board.scores.seen
    return np.asarray(live & (seen.sum(axis=1) >= USUAL * seen[live].any(axis=0).sum()))


def fit(board: Board, utility: Utility) -> Fit:
    scores, usual, rng = board.scores, usual_benchmarks(board, utility), board.options.rng
    effort = Effort.on(scores)
    # Holes slow the chains down, and a small table has time to spare.
    if not scores.seen.all() and scores.values.size < 20_000:
        effort = Effort(effort.chains, 100, max(effort.draws, 220), 2 + (effort.draws < 400))
    found = Fit(board, utility, complete(scores, effort, rng("fit"), None, usual))
    if found.converged:
        return found
    longer = effort._replace(warmup=3 * effort.warmup, thin=3 * effort.thin)
    return Fit(board, utility, complete(scores, longer, rng("longer"), None, usual))
