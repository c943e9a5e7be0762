"""The public function that looks for a watermark."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, Literal, TypedDict, Unpack

import numpy as np
import polars as pl

from scorecheck.core import wording
from scorecheck.core.errors import UsageError, missing_extra, suggest
from scorecheck.core.options import Input, Place, flat, known, noting, options_of, several, where_of
from scorecheck.core.result import Result
from scorecheck.features.provenance.watermark.stored import stored
from scorecheck.features.provenance.watermark.watermark import SUGGESTIVE, Test, watermark
from scorecheck.features.run.planning.document import watermark_from
from scorecheck.io.texts import read_texts
from scorecheck.models.watermarks.key import key_from
from scorecheck.stats.greenlist import tail

_SETTINGS = ("seeding_scheme", "context_width", "greenlist_ratio")


class Detecting(TypedDict, total=False):
    """All but the key are also flags; see docs/watermarks.md."""

    watermark_key: int | str
    watermark_key_file: Place
    tokenizer: Place
    vocab_size: int
    seeding_scheme: Literal["lefthash", "selfhash"]
    context_width: int
    greenlist_ratio: float
    device: str
    trust_remote_code: bool
    column: Mapping[str, str]
    where: Mapping[str, object]
    partial: bool
    level: float
    seed: int


def provenance_watermark(
    *inputs: Input,
    by: str | Sequence[str] | None = None,
    wrong_keys: int = 20,
    threshold: float = 4.0,
    **given: Unpack[Detecting],
) -> Result:
    """Do the texts carry this key's watermark? Table ``watermarks`` has a ``finding`` a pool.

    The key is ``watermark_key``, or in ``watermark_key_file`` or ``SCORECHECK_WATERMARK_KEY``.
    ``tokenizer`` names the model that was watermarked, also when the texts are its student's. It
    and the settings default to those of a watermarked run among the inputs. Texts are pooled by
    model, or ``by`` other columns.
    """
    known(given, Detecting)
    options = options_of({name: given.get(name) for name in ("level", "seed")})
    if not 0 <= wrong_keys <= 10_000:
        raise UsageError(f"--wrong-keys cannot be {wrong_keys}.", "Give from 0 to 10,000.")
    key = key_from(given)
    sources, where = flat(inputs), where_of(given)
    if any(isinstance(s, str) and s == str(key.number) and not Path(s).exists() for s in sources):
        raise UsageError("The key was given as an input.", "Leave it out: it is known already.")
    texts = read_texts(
        sources, given.get("column") or {}, where, partial=bool(given.get("partial"))
    )
    texts, by = _pooled(texts, by)
    runs = stored(sources, key)
    settings = {name: _setting(name, given, runs.settings) for name in ("tokenizer", *_SETTINGS)}
    if (name := settings.pop("tokenizer")) is None:
        hint = "Add --tokenizer NAME: the model that was watermarked, even for a student's texts."
        raise UsageError("A watermark is in tokens, and no tokeniser is named.", hint)
    mark = watermark_from(settings)
    test = Test(mark.greenlist_ratio, threshold, runs.marked, runs.other_key)
    try:
        from scorecheck.features.provenance.watermark import counting
    except ModuleNotFoundError as error:
        if error.name not in ("torch", "transformers"):
            raise
        raise missing_extra("Looking for a watermark", "local") from None
    vocabulary = counting.vocabulary_of(
        os.fspath(name),
        given.get("vocab_size"),
        trust_remote_code=bool(given.get("trust_remote_code")),
        offline=not given.get("tokenizer"),  # a store may come from a stranger
    )
    device = given.get("device") or "cpu"
    counter = counting.Counter(mark, vocabulary.size, device)
    asked = texts["question"].drop_nulls().unique().to_list() if "question" in texts else []
    if prompts := list(vocabulary.encode(asked)):
        alone = counter.count(prompts, np.zeros(len(prompts), dtype=np.int64), [key])
        green, n = alone.pools[0, 0]
        test = replace(test, marked_prompts=tail(green, n, alone.chance) <= SUGGESTIVE)
    counts = counter.count(
        list(vocabulary.encode(texts["output"].to_list())),
        texts["_number"].to_numpy().astype(np.int64),
        [key, *counting.wrong_keys(key, wrong_keys, options.seed)],
        leave_out=prompts if test.marked_prompts else [],
    )
    return noting(
        watermark(texts, counts, test, options),
        {name: given.get(name) for name in ("column", "where", "partial")},
        **mark.model_dump(exclude={"bias"}),
        tokenizer=os.fspath(name),
        vocab_size=vocabulary.size,
        device=device,
        wrong_keys=wrong_keys,
        by=by,
    )


def _setting(name: str, given: Mapping[str, Any], runs: Sequence[Mapping[str, Any]]) -> Any:
    if given.get(name) is not None:
        return given[name]
    if len(values := sorted({run[name] for run in runs} - {None})) > 1:
        flag, listed = f"--{name.replace('_', '-')}", wording.listing([*map(str, values)])
        raise UsageError(f"The watermarked runs differ in {flag}: {listed}.", "Say which to test.")
    return values[0] if values else None


def _pooled(texts: pl.DataFrame, by: str | Sequence[str] | None) -> tuple[pl.DataFrame, list[str]]:
    """With each text's ``pool``, and that pool's ``_number``."""
    names = [name for name in ("model", "generation") if name in texts]
    if by is not None:
        names = [name for name in dict.fromkeys(several(by)) if name != "none" or name in texts]
    for name in names:
        if name not in texts or texts[name].dtype.is_nested():
            hint = suggest(name, [*(n for n in texts.columns if n not in (name, "output")), "none"])
            raise UsageError(f"There is no column {name!r} to pool by.", hint)
    parts = [
        ("" if name == "model" else f"{name} ") + pl.col(name).cast(pl.String).fill_null("unknown")
        for name in names
    ]
    pool = pl.concat_str(parts, separator=", ") if parts else pl.lit("all texts")
    texts = texts.with_columns(pool=pool)
    return texts.with_columns(_number=pl.col("pool").rank("dense") - 1), names
