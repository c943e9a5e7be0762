"""Does the model know the items better than controls that it cannot have seen?"""

import re
from collections import Counter
from collections.abc import Callable, Sequence
from functools import cached_property, partial

import numpy as np
from msgspec.structs import asdict, replace
from scipy import special

from scorecheck.core import wording
from scorecheck.core.errors import InputError
from scorecheck.data.probes import NEEDS_CONTROLS, Probe
from scorecheck.features.contamination.findings import EVIDENCE, NO_EVIDENCE, UNCHECKED
from scorecheck.features.contamination.probe import blind, recall
from scorecheck.features.contamination.probe.outcomes import POWER, SUSPECT, Check, Row, unchecked
from scorecheck.features.contamination.probe.separation import Area, auroc, found_at
from scorecheck.stats import Bools, Floats, Ints
from scorecheck.stats.intervals import exact_interval
from scorecheck.stats.similar import folded

FEWEST = 10  # items, and controls
UNLIKE = 0.7  # controls that the text alone tells apart this well are of another kind
MOST_COMPARED = 2000  # texts in the baseline, whose cost is cubic
LONG_ENOUGH, NEW_WORDS, BY_LUCK = 8, 3, 0.05  # for an ending that cannot be guessed
SCORES = {"min-k": "min_k", "min-k++": "min_k_plus", "completion": "recalled"}
_REFUSAL = re.compile(
    r"\W*(\w+\W+){0,3}(sorry|as an ai|i apologi[sz]e|i(.m| am) (unable|not able)"
    r"|i (can.?t|can ?not|won.t|will not|do(n.t| not) know))\b",
    re.IGNORECASE,
)


class Texts:
    """One model's items and controls. Of texts that are not independent, the first is kept."""

    def __init__(self, model: str, probes: Sequence[Probe], k: float, seed: int) -> None:
        self.model, self.seed = model, seed
        merged = sorted(_merged(probes), key=lambda probe: (probe.control, str(probe.text)))
        seen: set[object] = set()
        self.probes, self.left_out = list[Probe](), list[Probe]()
        for probe in merged:
            marks = {folded(str(probe.text)), probe.cluster and (probe.control, probe.cluster)}
            (self.left_out if marks & seen else self.probes).append(probe)
            seen |= marks - {None}
        self.rows = [_scored(probe, k) for probe in self.probes]
        self.control: Bools = np.array([probe.control for probe in self.probes], dtype=bool)
        self.baselines: dict[bytes, blind.Blind] = {}

    def against_controls(self, method: str) -> Check:
        scores = np.array([row[SCORES[method]] for row in self.rows], dtype=float)
        have = ~np.isnan(scores)
        items, controls = scores[have & ~self.control], scores[have & self.control]
        sizes = {"n": len(items), "controls": len(controls)}
        if method == "min-k++" and not have.any() and any(p.logprobs for p in self.probes):
            reason = "It needs the whole vocabulary's probabilities, which an hf: model gives."
        elif not self.control.any():
            reason = NEEDS_CONTROLS
        elif not have.any():
            reason = "Nothing was collected for it."
        elif min(sizes.values()) < FEWEST:
            reason = f"It needs {FEWEST} different items, and as many controls."
        else:
            test = partial(self._separated, items, controls, self._baseline(np.flatnonzero(have)))
            about = {"model": self.model, "method": method, **sizes}
            return Check(about, partial(_unless, self._blind_spot(method), test))
        return unchecked(self.model, method, reason, **sizes)

    def _baseline(self, places: Ints) -> blind.Blind:
        if (key := places.tobytes()) not in self.baselines:
            rng = np.random.default_rng(self.seed)
            sides = [places[self.control[places] == side] for side in (False, True)]
            places = np.concatenate([rng.permutation(s)[: MOST_COMPARED // 2] for s in sides])
            own = [self.probes[place] for place in places]
            pairs = np.unique([p.pair or f"\0{i}" for i, p in enumerate(own)], return_inverse=True)
            texts = [str(probe.text) for probe in own]
            self.baselines[key] = blind.tell_apart(texts, self.control[places], pairs[1], rng)
        return self.baselines[key]

    @staticmethod
    def _separated(items: Floats, controls: Floats, baseline: blind.Blind, tail: float) -> Row:
        area, estimate = Area(len(items), len(controls), tail), auroc(items, controls)
        low, high = area.interval(estimate)
        unlike = baseline.p <= SUSPECT
        bar = min(1.0, baseline.area + 2 * baseline.se * unlike)
        hopeless = unlike and baseline.area >= UNLIKE
        figures = f"AUROC {estimate:.2f}, where the text alone gives {baseline.area:.2f}"
        detectable = np.nan if hopeless else area.detectable(bar, POWER)
        if low > bar and not hopeless:
            finding, reason = EVIDENCE, f"It tells items from controls: {figures}."
        elif unlike:
            finding, reason = UNCHECKED, f"The controls are unlike the items: {figures}."
        elif np.isnan(detectable):
            finding, reason = UNCHECKED, "There are too few items for any result to count."
        else:
            finding = NO_EVIDENCE
            reason = (
                f"It would probably have seen an AUROC of {detectable:.2f}, as when "
                f"{2 * detectable - 1:.0%} of the items are memorised outright."
            )
        return {
            "measure": "AUROC", "estimate": estimate, "low": low, "high": high,
            "blind": baseline.area, "blind_p": baseline.p, "unlike": unlike,
            "p": area.p(estimate, bar), "detectable": detectable, "tpr": found_at(items, controls),
            "finding": finding, "reason": reason,
        }  # fmt: skip

    @cached_property
    def _unguessable(self) -> Bools:
        """Endings that are long, with words that neither the start nor many other texts hold."""
        common = Counter(w for probe in self.probes for w in set(recall.words_of(str(probe.text))))
        most = max(1, BY_LUCK * len(self.probes))
        found = []
        for probe in self.probes:
            shown, hidden = _halves(probe)
            new = {word for word in {*hidden} - {*shown} if common[word] <= most}
            found.append(len(hidden) >= LONG_ENOUGH and len(new) >= NEW_WORDS)
        return np.array(found, dtype=bool)

    def verbatim(self) -> Check:
        """For want of controls: more exact endings than luck could plausibly give."""
        exact = np.array([row["verbatim"] for row in self.rows], dtype=bool)
        items, controls = (exact[self._unguessable & own] for own in (~self.control, self.control))
        if len(items) < FEWEST:
            reason = f"It needs {FEWEST} items whose endings are too long and rare to be guessed."
            return unchecked(self.model, "verbatim", reason, n=len(items))
        about = {"model": self.model, "method": "verbatim", "n": len(items)}
        test = partial(
            _unless, self._blind_spot("verbatim"), partial(_beyond_luck, items, controls)
        )
        return Check(about | {"controls": len(controls)}, test)

    def _blind_spot(self, method: str) -> Row:
        """Why this method would find nothing even in a model that knows the items, if it would."""
        exact = np.array([row["verbatim"] for row in self.rows], dtype=bool)
        asked = np.array([bool(probe.hidden) for probe in self.probes])
        items, controls = (exact[self._unguessable & own] for own in (~self.control, self.control))
        if _limits(int(controls.sum()), len(controls), SUSPECT / 2)[0] > BY_LUCK:
            reason = (
                f"It wrote {items.sum():,} of {wording.count(len(items), 'hidden ending')} word "
                f"for word, but it knows the controls too ({controls.sum():,} of "
                f"{len(controls):,}), so they are no comparison."
            )
            return {"reason": reason, "known_controls": True}
        if method not in ("completion", "verbatim"):
            return {}
        if method == "completion" and 2 * exact[self.control].sum() > asked[self.control].sum():
            return {"reason": "It completes most controls exactly, so items can do little better."}
        replies = [(p.output or "").strip() for p in self.probes if p.hidden and not p.control]
        same = Counter(replies)
        stock = sum(not r or same[r] > 2 or bool(_REFUSAL.match(r)) for r in replies)
        if 2 * stock > len(replies):
            said = f"{stock:,} of its {len(replies):,} completions of items"
            return {"reason": f"{said} are refusals, stock replies or empty."}
        return {}


def _unless(blind_spot: Row, test: Callable[[float], Row], tail: float) -> Row:
    """Evidence stands. Its absence means nothing where the test could not have seen any."""
    row = test(tail)
    if not blind_spot or row["finding"] == EVIDENCE:
        return row
    return row | {"finding": UNCHECKED, "detectable": np.nan} | blind_spot


def _limits(hits: int, n: int, tail: float) -> tuple[float, float]:
    low, high = exact_interval(hits, n - hits, tail)
    return float(low), float(high)


def _beyond_luck(items: Bools, controls: Bools, tail: float) -> Row:
    hits, n = int(items.sum()), len(items)
    low, high = _limits(hits, n, tail)
    easy = controls.sum() > BY_LUCK * len(controls)
    bar = _limits(int(controls.sum()), len(controls), tail)[1] if easy else BY_LUCK
    needed = next((k for k in range(1, n + 1) if special.betainc(k, n - k + 1, bar) < tail), None)
    detectable = float(special.betaincinv(needed, n - needed + 1, POWER)) if needed else np.nan
    said = f"It wrote {hits:,} of {wording.count(n, 'hidden ending')} word for word"
    if low > bar:
        finding, reason = EVIDENCE, f"{said}."
    elif easy or not needed:
        finding = UNCHECKED
        reason = f"{said}, but also {controls.sum():,} of the controls' {len(controls):,}."
    else:
        finding, reason = NO_EVIDENCE, f"{said}; {detectable:.0%} would probably have shown."
    return {
        "measure": "share", "estimate": hits / n, "low": low, "high": high,
        "blind": float(controls.mean()) if easy else BY_LUCK, "detectable": detectable,
        "p": float(special.betainc(hits, n - hits + 1, bar)) if hits else 1.0,
        "finding": finding, "reason": reason,
    }  # fmt: skip


def _merged(probes: Sequence[Probe]) -> list[Probe]:
    """An item's tokens and its completion may come in separate rows."""
    merged: dict[tuple[bool, str | None], Probe] = {}
    for probe in probes:
        first = merged.setdefault(key := (probe.control, probe.item or probe.text), probe)
        if first.text != probe.text:
            cause = f"Item {probe.item!r} has two different texts for {probe.model}."
            raise InputError(cause, "Give each item its own id, and each model its own name.")
        merged[key] = replace(first, **{name: v for name, v in asdict(probe).items() if v})
    return list(merged.values())


def _halves(probe: Probe) -> tuple[list[str], list[str]]:
    hidden = (probe.hidden or "").rstrip()
    return recall.words_of(str(probe.text).rstrip().removesuffix(hidden)), recall.words_of(hidden)


def _scored(probe: Probe, k: float) -> Row:
    row: Row = {name: getattr(probe, name) for name in ("model", "item", "control", "hidden")}
    row |= dict.fromkeys(SCORES.values(), np.nan) | {"output": probe.output, "verbatim": None}
    if probe.logprobs:
        row["min_k"] = recall.min_k(probe.logprobs, k)
    if probe.means:
        row["min_k_plus"] = recall.min_k_plus(probe.logprobs, probe.means, probe.deviations, k)
    if probe.hidden:
        (shown, hidden), output = _halves(probe), recall.words_of(probe.output or "")
        row["recalled"] = recall.recalled(shown, hidden, output)
        row["verbatim"] = f" {' '.join(hidden)} " in f" {' '.join(output)} "
    return row
