"""How far judges can be trusted, alone and together."""

from collections.abc import Iterator, Sequence

from scorecheck.core import wording
from scorecheck.core.checks import merged
from scorecheck.core.errors import UsageError
from scorecheck.core.options import Options
from scorecheck.core.reporting import conclude, interval_words
from scorecheck.core.result import Caveat, Chart, Result, Severity, ordered
from scorecheck.data import Data
from scorecheck.data.kinship import Kinship
from scorecheck.data.tables import notices_in
from scorecheck.features.judges import biases, corrected, measures, panel
from scorecheck.features.judges.biases import name_of
from scorecheck.features.judges.measures import Row
from scorecheck.study.checks.judged import gap_words
from scorecheck.study.judgements import labelling
from scorecheck.study.judgements.kin import Kin
from scorecheck.study.judgements.verdicts import Verdicts, verdicts_in

METHOD = (
    "Accuracy is agreement with the gold labels over both orders; an unusable reply is not right. "
    "Intervals are clustered by item. A bias is an answer's chance with a trait less that without "
    "it, at equal quality; its verdicts hold for all tests at once. A panel's best member is "
    "chosen on other items. Prediction-powered scores need labels drawn at random, and "
    "Rogan-Gladen needs error rates that are the same for every model."
)


def judges(
    inputs: Sequence[Data], options: Options, size: int = 3, kinship: Kinship = frozenset()
) -> Result:
    if size < 2:
        raise UsageError(f"A panel cannot have {size} members.", "Try --panel-size 3.")
    kin, kinds = Kin(inputs, kinship), verdicts_in(inputs, options)
    rows, leanings, scores = list[Row](), list[biases.Bias](), list[corrected.Scores]()
    summaries, subsets, pairs, gaps = list[Row](), list[Row](), list[Row](), list[Row]()
    judged = dict[str | None, set[str]]()
    choices = [labelling.chosen(each) for each in kinds]
    kinds = [*map(labelling.usable, kinds, choices)]
    for verdicts, chosen in zip(kinds, choices, strict=True):
        own = []
        for key, part in verdicts.by("judge", "variant"):
            rows.append(key | measures.measured(part, options.level))
            leanings += biases.biases_of(key, part, verdicts, kin)
            own.append(corrected.scores_of(key, part, options, chosen))
            judged.setdefault(key["judge"], set()).update(own[-1].raw)
        selves = [(s, m) for s in own for m in s.raw if kin.between(s.key["judge"], m) == "self"]
        unit = {"unit": "raw" if verdicts.graded else "fraction"}
        gaps += [row | unit for row in corrected.self_gaps(own, selves)]
        scores += own
        for key, part in verdicts.by("variant"):
            if group := panel.Panel.of(part, options):
                summaries.append(key | group.summary(size))
                summaries += [key | cut | each.summary(size) for cut, each in group.slices()]
                subsets += [key | group.measured(members) for members in group.subsets(size)]
                pairs += [key | row for row in group.pairs()]

    rows.sort(
        key=lambda row: [-(row.get(n) or 0) for n in ("accuracy", "correlation", "consistency")]
    )
    summaries.sort(key=lambda row: ("task" in row, "month" in row, -row["judges"]))
    found = biases.rows(leanings, options.alpha)
    tables = {"judges": measures.table(rows), "biases": biases.table(found)}
    tables |= panel.tables(summaries, subsets, pairs) | corrected.tables(scores, gaps)
    unsound = [each for each in choices if each]
    set_aside = any(each.by == "verdict" for each in unsound)
    caveats = ordered(
        [
            *[each.caveat for each in unsound[:1]],
            *_doubts(rows, set_aside=set_aside),
            *corrected.caveats(scores, options),
            *biases.caveats(found),
            *_one_witness(summaries),
            *kin.caveats({judge: sorted(models) for judge, models in judged.items()}),
            *merged(notices_in(inputs)),
        ]
    )
    best = next(each for each in scores if name_of(each.key) == name_of(rows[0]))
    headline = _headline(rows, found, options, unsound, _level_with(rows, kinds, options))
    steps = [labelling.REMEDY] if unsound else _steps(rows, best)
    headline, concluded = conclude("this judge", headline, steps, caveats)
    partly = any(row["method"] != "gold alone" for each in scores for row in each.rows)
    charts = [
        Chart("interval", "biases", "Biases", {"label": "judge", "kind": "bias"}),
        Chart("interval", "corrected", "Corrected scores", {"label": "model", "kind": "method"}),
    ]
    return Result(
        "judges",
        headline,
        tables,
        tuple(chart for chart, shown in zip(charts, (found, partly), strict=True) if shown),
        caveats,
        (*_of_panel(summaries, subsets, size), *_of_correction(best, options)),
        concluded,
        method=METHOD,
        settings=options.settings(panel_size=size),
    )


def _level_with(rows: Sequence[Row], kinds: Sequence[Verdicts], options: Options) -> int:
    """How many other judges or set-ups the most accurate is not shown to beat."""
    if "accuracy" not in rows[0]:
        return 0
    verdicts = next(each for each in kinds if each.kind == rows[0]["kind"])
    return measures.unbeaten(verdicts, rows[0]["judge"], rows[0]["variant"], options.alpha)


def _headline(
    rows: Sequence[Row],
    found: Sequence[Row],
    options: Options,
    unsound: Sequence[labelling.Chosen],
    level: int,
) -> str:
    best = rows[0]
    name = (
        name_of(best) if any(row["variant"] != best["variant"] for row in rows) else best["judge"]
    )
    names = {row["judge"] for row in rows}
    sure = [row for row in found if row["verdict"] == "biased"]
    if "accuracy" in best:
        ends = interval_words(
            best["accuracy_low"], best["accuracy_high"], True, options.level, signed=False
        )
        said = f"{name} agrees with the gold labels {best['accuracy']:.1%} of the time ({ends})"
        said += f", the most of {len(names):,} judges" * (len(names) > 1)
        said += f" in {len(rows):,} set-ups" * (len(rows) > len(names) > 1)
        if level:
            rivals = wording.count(level, "other set-up" if len(rows) > len(names) else "other")
            said += f", but not clearly more than {rivals}"
        sure = [
            row
            for row in sure
            if name_of(row) == name_of(best) and row["held_fixed"] != "both orders"
        ]
    elif best.get("correlation") is not None:
        said = f"{name}'s scores correlate {best['correlation']:.2f} with the gold labels"
    else:
        why = "The gold labels are not a random sample, so" if unsound else "Without gold labels,"
        who = "these judges are" if rows[1:] else f"{name} is"
        said = f"{why} how often {who} right cannot be known"
    if unsound and best["labelled"]:
        said += ", on cases that are not a random sample"
    said = said.replace("the judge", "The judge", 1) if said.startswith("the judge") else said
    return f"{said}.{f' {biases.in_words(sure[0])}.' if sure else ''}"


def _doubts(rows: Sequence[Row], *, set_aside: bool) -> Iterator[Caveat]:
    if not set_aside and (blind := [row for row in rows if not row["labelled"]]):
        which = (
            "" if len(blind) == len(rows) else f"For {wording.listing([*map(name_of, blind)], 3)}: "
        )
        message = (
            f"{which}Accuracy, length bias, self-preference and shared errors need gold labels. "
            "Judges that agree may be wrong together."
        )
        column = "gold" if blind[0]["kind"] == "pair" else "true_score"
        remedy = f"Label 100 at random, in column `{column}`; --column {column}=NAME names another."
        yield Caveat("no_gold", "warning", message, remedy)
    if (sizes := [row["labelled"] for row in rows if row["labelled"]]) and min(sizes) < 0.8 * max(
        sizes
    ):
        message = (
            f"The judges have from {min(sizes):,} to {max(sizes):,} labelled verdicts, so their "
            "accuracies are not on the same items."
        )
        yield Caveat("different_items", "warning", message, "Select shared items with --where.")
    weak = [
        row
        for row in rows
        if row["labelled"] >= 30 and "chance" in row and row["accuracy_low"] <= row["chance"] < 0.9
    ]
    if weak:
        message = f"Not shown to beat guessing: {wording.listing([*map(name_of, weak)], 3)}."
        severity: Severity = "warning" if weak[0] is rows[0] or len(rows) < 10 else "note"
        yield Caveat("judge_at_chance", severity, message, "Drop or re-prompt them.", len(weak))
    if total := sum(row["unusable"] for row in rows):
        worst = max(rows, key=lambda row: row["unusable"] / row["n"])
        share = worst["unusable"] / worst["n"]
        yield Caveat(
            "unusable_verdicts",
            "warning" if share > 0.05 else "note",
            f"{wording.count(total, 'reply', 'replies')} gave no verdict; for {name_of(worst)}, "
            f"{share:.1%}.",
            "They are never ties. `accuracy` counts them as wrong; `accuracy_decided` does not.",
            int(total),
        )


def _one_witness(summaries: Sequence[Row]) -> Iterator[Caveat]:
    whole = [row for row in summaries if "task" not in row and "month" not in row]
    for row in whole[:1]:
        if row.get("effective_judges_high", row["judges"]) < (row["judges"] + 1) / 2:
            message = (
                f"These {row['judges']} judges err together (correlation "
                f"{row['error_correlation']:.2f}), and are worth {row['effective_judges']:.1f} "
                "independent ones."
            )
            remedy = "Do not take agreement as proof. Check some verdicts with `adjudicate`."
            yield Caveat("correlated_judges", "warning", message, remedy)


def _of_panel(summaries: Sequence[Row], subsets: Sequence[Row], size: int) -> Iterator[str]:
    if not summaries:
        return
    row = summaries[0]
    under = f" under {row['variant']}" * bool(row["variant"])
    if "majority" not in row and "error_correlation" in row:
        yield f"Their errors correlate {row['error_correlation']:.2f}{under}."
        return
    if "majority" not in row:
        yield f"Two judges give the same verdict {row['agreement']:.0%} of the time{under}."
        return
    how = "beats" if row["gain_low"] > 0 else "trails" if row["gain_high"] < 0 else "is level with"
    yield (
        f"The vote of {row['judges']} judges{under} ({row['majority']:.1%}) {how} "
        f"its best member, as chosen on other items ({row['best']:.1%}, "
        f"mostly {row['best_member']})."
    )
    if len(own := [each for each in subsets if each["variant"] == row["variant"]]) > 1:
        yield (
            f"A vote beats its best member in {sum(each['gain'] > 0 for each in own):,} of "
            f"{len(own):,} panels of {size}. The most independent: {own[0]['members']}."
        )


def _of_correction(best: corrected.Scores, options: Options) -> Iterator[str]:
    for row in [row for row in best.rows if row["method"] != "gold alone"][:1]:
        fraction = row["unit"] == "fraction"
        ends = interval_words(row["low"], row["high"], fraction, options.level, signed=False)
        yield (
            f"Corrected with gold labels, {row['model']} scores "
            f"{wording.score(row['estimate'], fraction)} ({ends}), where {name_of(row)} gives it "
            f"{wording.score(row['observed'], fraction)}."
        )
    for row in best.gaps[:1]:
        figures, fraction = (row["estimate"], row["low"], row["high"]), row["unit"] == "fraction"
        gap = gap_words(figures, options.level, fraction=fraction)
        yield f"Corrected, {row['model']} against {row['other']} is {gap}."


def _steps(rows: Sequence[Row], best: corrected.Scores) -> list[str]:
    if more := sum(row["more"] for row in best.labels):
        row = max(best.labels, key=lambda row: row["half_width"])
        now, then = (
            wording.points(row[k], row["unit"] == "fraction")
            for k in ("half_width", "half_width_then")
        )
        return [
            f"About {wording.about(more)} more random labels are worth buying: {row['model']}'s "
            f"margin would fall from {now} to {then}."
        ]
    if not rows[0]["labelled"]:
        return []
    if rows[0]["kind"] == "pair" and "consistency" not in rows[0]:
        return ["Judge each pair in both orders, as `scorecheck run --judging pairs` does."]
    return [
        "This holds for answers like these. Label a fresh sample when the task or judge changes."
    ]
