"""From canonical tables to a board."""

import json
from collections.abc import Mapping, Sequence

import numpy as np
import polars as pl

from scorecheck.core.checks import merged
from scorecheck.core.errors import InputError, check_among
from scorecheck.core.options import Options
from scorecheck.core.result import Caveat
from scorecheck.core.wording import count
from scorecheck.data import Data, stack
from scorecheck.data.groupings import NO_CLUSTERS
from scorecheck.data.measures import HEADED, Measure, Named
from scorecheck.data.schema import BOARDS, RESPONSES, SCORES, optional, text
from scorecheck.data.tables import notices_in
from scorecheck.features.boards import benchmarks as naming
from scorecheck.features.boards import snapshots
from scorecheck.features.boards.aliases import aliases
from scorecheck.features.boards.model_details import ModelDetails
from scorecheck.features.boards.stats.completion import Scores
from scorecheck.features.boards.table import ONE, SEVERAL, UNSTATED, Board, History
from scorecheck.features.boards.unchanged import carried_over
from scorecheck.stats import Floats
from scorecheck.study import Study, prepare
from scorecheck.study.checks import Conclusions
from scorecheck.study.gaps import Rule
from scorecheck.study.leader import leads_in

_ONCE = r"(?i)^(1(\.0+)?|one|single|pass@1)([ -]?(attempt|try|shot|run))?$"
_KEY = ["benchmark", "metric", "variant", "version"]
_ABOUT = {"category": "category", "benchmark_name": "title"}
_FIGURES = {"se": pl.Float64, "n": pl.Float64, "date": pl.Date, "higher_is_better": pl.Boolean}
# These speak of one score's own interval, which a board does not show.
_BESIDE_THE_POINT = ("summary_only", "single_run", "few_items", "ceiling", "floor")
_SAID_BY_THE_BOARD = ("assumed_direction", "lower_is_better")


def gather(
    inputs: Sequence[Data], options: Options, full_marks: Mapping[str, float] | None = None
) -> Board:
    rows, caveats, measures = _rows(inputs, options)
    if rows.is_empty():
        raise InputError("No row has a score.", "Check the table, and any --where.")
    once = tuple(rows["once"].drop_nulls().unique().sort())
    rows, joined = carried_over(rows) if not _versions_are_models(rows) else _unversioned(rows)
    about = (
        rows.group_by(_KEY, maintain_order=True)
        .agg(
            pl.col("category", "title").drop_nulls().first(),
            pl.col("higher_is_better").unique(),
            pl.col(HEADED).any(),
            least=pl.col("score").min(),
            most=pl.col("score").max(),
        )
        .sort(_KEY)  # so that the order of rows changes nothing
        .with_row_index("b")
    )
    described = [
        row | {"measure": measures.get((row["benchmark"], row["metric"]))}
        for row in about.to_dicts()
    ]
    benchmarks = naming.describe(described, options, full_marks or {})
    rows = rows.join(about.select("b", *_KEY), on=_KEY, nulls_equal=True, maintain_order="left")
    rows, averaged = _one_score_each(rows, [each.label for each in benchmarks])
    now, past, dated = snapshots.split(rows, [each.sign for each in benchmarks])

    models = now["model"].unique().sort().to_list()
    values, se, n, attempts = _grids(now, models, len(benchmarks), "score", "se", "n", "attempts")
    top = np.array([each.top for each in benchmarks])
    facts = _facts(inputs, models)
    if options.cluster not in (None, NO_CLUSTERS) and not any(d.responses.height for d in inputs):
        check_among("column", options.cluster, facts.frame.columns, "to cluster by")
    scores = Scores(
        values,
        np.where(se > 0, se, _counted(values, n, top[:, None])),
        top,
        np.array([each.sign for each in benchmarks], dtype=float),
        naming.families(benchmarks),
        facts.groups(facts.column("developer")),
    )
    caveats += [*dated, *averaged, *joined, *naming.caveats(benchmarks)]
    caveats += aliases(models, scores.seen)
    history = None if past is None else _history(past, inputs, len(benchmarks))
    kinds = np.nan_to_num(attempts).astype(int)
    return Board(
        models,
        benchmarks,
        scores,
        kinds,
        facts,
        history,
        tuple(caveats),
        options,
        _source_of(inputs),
        once,
    )


def _versions_are_models(rows: pl.DataFrame) -> bool:
    own = rows.select("model", "version").unique()
    return own["model"].is_unique().all() and own["version"].n_unique() > max(2, len(own) / 2)


def _unversioned(rows: pl.DataFrame) -> tuple[pl.DataFrame, list[Caveat]]:
    message = "Most models have a version of their own, so it is not taken as the benchmarks'."
    remedy = "If the versions are the benchmarks', put them in the benchmarks' names."
    caveat = Caveat("guessed", "note", message, remedy)
    return rows.with_columns(version=pl.lit(None, pl.String)), [caveat]


def _source_of(inputs: Sequence[Data]) -> str | None:
    named = {name for data in inputs if "harness" in data.runs for name in data.runs["harness"]}
    return next((name for name in BOARDS if name in named), None)


def _rows(
    inputs: Sequence[Data], options: Options
) -> tuple[pl.DataFrame, list[Caveat], dict[Named, Measure]]:
    """Results that come item by item get the same checks and measures as anywhere else."""
    measures = {}
    if any(data.responses.height or data.groups.height for data in inputs):
        study = prepare(inputs, options)
        measures = {cell.key[:2]: cell.measure for cell in study.top}
        frame = stack(
            [
                pl.DataFrame(
                    {"model": cell.models, "score": own.estimate, "se": own.se, "n": own.n},
                    nan_to_null=True,
                ).with_columns(
                    *(pl.lit(v, pl.String).alias(k) for k, v in cell.key._asdict().items()),
                )
                for cell in study.top
                for own in [cell.summaries]
            ]
        )
        caveats = _checked(study)
    else:
        frame = stack([data.scores for data in inputs])
        caveats = merged(notices_in(inputs))
    caveats = [caveat for caveat in caveats if not _about_models(caveat)]
    way = pl.concat_str(
        optional(frame, "variant"), optional(frame, "template"), separator="/", ignore_nulls=True
    )
    tries = optional(frame, "attempts")
    frame = frame.select(
        *(optional(frame, name) for name in ("model", "benchmark", "metric", "version", "repeat")),
        *(optional(frame, theirs).alias(ours) for theirs, ours in _ABOUT.items()),
        *(c if c in frame else pl.lit(None, kind).alias(c) for c, kind in _FIGURES.items()),
        "score",
        optional(frame, "run").is_in(_headed_runs(inputs)).alias(HEADED),
        variant=way.replace("", None),
        once=pl.when(tries.str.contains(_ONCE)).then(tries),
        attempts=pl.when(tries.str.contains(_ONCE)).then(ONE)
        .when(tries.str.contains(r"(?i)[1-9]|multi|several|many")).then(SEVERAL)
        .otherwise(UNSTATED),
    )  # fmt: skip
    return frame.filter(pl.col("score").is_finite()), caveats, measures


def _checked(study: Study) -> list[Caveat]:
    """The caveats on each score, and whatever blocks a measure's leader, as it would in `rank`."""
    caveats = {caveat.code: caveat for caveat in Conclusions.of(study).caveats}
    leads = leads_in(study, Rule(study.options.alpha, family=1))
    measures, suites = ([lead.gaps for lead in own] for own in (leads.measures, leads.suites))
    for caveat in Conclusions.of(study, measures, also=suites).caveats:
        if caveat.severity == "blocker":
            caveats[caveat.code] = caveat
    left_out = (*_BESIDE_THE_POINT, *_SAID_BY_THE_BOARD)
    return [caveat for code, caveat in caveats.items() if code not in left_out]


def _headed_runs(inputs: Sequence[Data]) -> list[str]:
    runs = (row for data in inputs for row in data.runs.select("run", "settings").rows())
    return [run for run, settings in runs if json.loads(settings or "{}").get(HEADED)]


def _about_models(caveat: Caveat) -> bool:
    """Similar names of models are told as likely aliases."""
    return caveat.code == "similar_names" and "different benchmarks" not in caveat.message


def _one_score_each(rows: pl.DataFrame, labels: Sequence[str]) -> tuple[pl.DataFrame, list[Caveat]]:
    key = ["b", "model", "date"]
    if not rows.select(pl.struct(key).is_duplicated().any()).item():
        return rows, []
    means = (
        rows.sort(*key, "score")
        .group_by(key, maintain_order=True)
        .agg(
            pl.col("score").mean(),
            pl.col("n").min(),
            pl.col("se", "attempts").max(),
            least=pl.col("score").min(),
            most=pl.col("score").max(),
            repeated=pl.col("repeat").is_not_null().all(),
        )
    )
    clashes = means.filter(pl.col("least") < pl.col("most"), ~pl.col("repeated"))
    examples = tuple(
        f"{row['model']} has {row['least']:g} and {row['most']:g} on {labels[row['b']]}"
        for row in clashes.head(5).to_dicts()
    )
    if not examples:
        return means, []
    message = f"{count(len(clashes), 'score')} came more than once, and the mean "
    message += f"is used: {examples[0]}."
    remedy = "Keep one source of each score with --where, or add a column named version."
    return means, [Caveat("conflicting_scores", "warning", message, remedy, len(clashes), examples)]


def _places(rows: pl.DataFrame, models: Sequence[str]) -> tuple[np.ndarray, np.ndarray]:
    return rows["b"].to_numpy(), rows["model"].cast(pl.Enum(models)).to_physical().to_numpy()


def _grids(rows: pl.DataFrame, models: Sequence[str], benchmarks: int, *columns: str) -> Floats:
    grids = np.full((len(columns), benchmarks, len(models)), np.nan)
    grids[:, *_places(rows, models)] = rows.select(columns).cast(pl.Float64).to_numpy().T
    return grids


def _counted(values: Floats, n: Floats, top: Floats) -> Floats:
    """The error of a share of n items, which no score between 0 and full marks exceeds."""
    n = np.where(n > 0, n, np.nan)
    share = (values / top * n + 1) / (n + 2)
    return np.asarray(top * np.sqrt(share * (1 - share) / n))


def _history(rows: pl.DataFrame, inputs: Sequence[Data], benchmarks: int) -> History:
    dates, models = (rows[name].unique().sort().to_list() for name in ("date", "model"))
    values = np.full((len(dates), benchmarks, len(models)), np.nan)
    values[rows["date"].rank("dense").to_numpy() - 1, *_places(rows, models)] = rows["score"]
    return History(dates, models, values, _facts(inputs, models))


def _facts(inputs: Sequence[Data], models: Sequence[str]) -> ModelDetails:
    """The last that was said of each model. An item's own date or cost is no fact about it."""
    frames = [
        (frame.sort("date", maintain_order=True) if "date" in frame else frame)
        .select(name for name, kind in frame.schema.items() if not kind.is_nested())
        .drop({*ours, *_ABOUT} - {"model"}, strict=False)
        .group_by(text("model"), maintain_order=True)
        .agg(pl.all().exclude("model").drop_nulls().last())
        for data in inputs
        for frame, ours in ((data.responses, RESPONSES), (data.scores, SCORES), (data.models, {}))
        if frame.height
    ]
    known = stack(frames).group_by("model").agg(pl.all().drop_nulls().last())
    return ModelDetails(
        pl.DataFrame({"model": models}).join(known, "model", "left", maintain_order="left")
    )
