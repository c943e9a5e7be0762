"""Does the model remember the items? Every probe that the data allows, as one family of tests."""

from collections import Counter
from collections.abc import Iterator, Sequence

from scorecheck.core import wording
from scorecheck.core.options import Options
from scorecheck.core.result import Caveat, Result
from scorecheck.data.probes import Probe
from scorecheck.features.contamination.probe import report
from scorecheck.features.contamination.probe.drop import drops
from scorecheck.features.contamination.probe.items import Texts
from scorecheck.features.contamination.probe.order import exchangeability
from scorecheck.features.contamination.probe.outcomes import Check, unchecked
from scorecheck.study import Study
from scorecheck.study.checks import Conclusions

SILENT = 0.5  # with more of its completions empty, a model's silence says nothing


def probe(
    probes: Sequence[Probe], study: Study | None, options: Options, *, k: float = 0.2
) -> Result:
    """``study`` holds results on originals and their regenerated copies."""
    checks: list[Check] = []
    caveats: list[Caveat] = []
    items = []
    for model in dict.fromkeys(row.model for row in probes):
        own = [row for row in probes if row.model == model]
        texts = Texts(model, [r for r in own if not (r.error or r.shard)], k, options.seed)
        checks += _checks(texts, own)
        caveats += _lost(texts, own)
        items += texts.rows
    if study:
        checks += drops(study)
        caveats += [c.milder() for c in Conclusions.of(study).caveats if c.severity != "note"]
    tests = sum(each.test is not None for each in checks)
    tail = options.alpha / 2 / max(tests, 1)
    rows = [about | (test(tail) if test else {}) for about, test in checks]
    return report.reported(rows, items, caveats, options.settings(k=k, tests=tests))


def _checks(texts: Texts, probes: Sequence[Probe]) -> Iterator[Check]:
    errors = {row.method: row.error for row in probes if row.error}
    orders = [row for row in probes if row.shard and not row.error]
    outputs = [row.output for row in texts.probes if row.hidden]

    def missing(method: str, *names: str) -> Iterator[Check]:
        reason = errors.get(method, "Nothing was collected for it.")
        return (unchecked(texts.model, name, reason) for name in (method, *names))

    if any(row.logprobs for row in texts.probes):
        yield from map(texts.against_controls, ("min-k", "min-k++"))
    else:
        yield from missing("min-k", "min-k++")
    if orders:
        yield exchangeability(texts.model, orders, texts.seed)
    else:
        yield from missing("order")
    if (empty := sum(not (said or "").strip() for said in outputs)) > SILENT * len(outputs):
        errors["completion"] = f"{empty:,} of its {len(outputs):,} completions are empty."
        outputs = []
    if outputs:
        yield from (texts.against_controls("completion"), texts.verbatim())
    else:
        yield from missing("completion", "verbatim")


def _lost(texts: Texts, probes: Sequence[Probe]) -> Iterator[Caveat]:
    models, name = (texts.model,), wording.short_names([texts.model])[texts.model]
    errors = Counter(row.error for row in probes if row.error and row.key)
    for error, _ in errors.most_common(1):
        message = f"{wording.count(errors.total(), 'request')} to {name} had no reply. {error}"
        remedy = "Run again with the same --save, which asks only for those."
        yield Caveat("failed_probes", "warning", message, remedy, errors.total(), models=models)
    if left_out := tuple(str(row.item or row.text) for row in texts.left_out):
        message = (
            f"{wording.count(len(left_out), 'text')} repeated another, or shared its cluster, and "
            f"did not count for {name}."
        )
        remedy = "Check that no control is also an item."
        yield Caveat("repeated_texts", "note", message, remedy, len(left_out), left_out[:5], models)
