"""The command `provenance watermark`."""

from typing import Annotated, Unpack

from scorecheck.core.command import Option, Topic, command, repeated
from scorecheck.core.errors import UsageError
from scorecheck.core.options import (
    LEVEL,
    SEED,
    STATISTICS,
    Input,
    Names,
    Place,
    Selecting,
    flat,
    known,
    noting,
    options_of,
)  # fmt: skip
from scorecheck.core.result import Result
from scorecheck.models.options import WATERMARK, GreenListOptions, KeyOptions

_BY = repeated("pool by this, or by none (default: model)", "COLUMN", STATISTICS)


class Detecting(KeyOptions, GreenListOptions, Selecting, total=False):
    """See docs/watermarks.md."""

    tokenizer: Annotated[Place, Option("the watermarked model, or its folder", "NAME", WATERMARK)]
    vocab_size: Annotated[int, Option("default: from that model's config.json", group=WATERMARK)]
    device: Annotated[str, Option("on which the lists were made (default cpu)", group=WATERMARK)]
    trust_remote_code: Annotated[bool, Option("let the tokeniser run its code", group=WATERMARK)]
    level: Annotated[float, LEVEL]
    seed: Annotated[int, SEED]


@command(
    Topic.INDEPENDENCE,
    "Do these texts carry your watermark, or inherit it?",
    "student.csv --tokenizer hf:TEACHER --watermark-key-file key.txt",
    about="Give its settings as they were when it was made. A store knows all but its key.",
)
def provenance_watermark(
    *inputs: Input,
    by: Annotated[Names | None, _BY] = None,
    wrong_keys: Annotated[int, Option("to try as controls", group=STATISTICS)] = 20,
    threshold: Annotated[float, Option("for evidence in one pool", "Z", STATISTICS)] = 4.0,
    **given: Unpack[Detecting],
) -> Result:
    """Do the texts carry this key's watermark? Table ``watermarks`` has a ``finding`` a pool.

    The key is ``watermark_key``, or in ``watermark_key_file`` or ``SCORECHECK_WATERMARK_KEY``.
    ``tokenizer`` names the model that was watermarked, also when the texts are its student's. It
    and the settings default to those of a watermarked run among the inputs. Texts are pooled by
    model, or ``by`` other columns.
    """
    from scorecheck.features.provenance.watermark import detection, report

    known(given, Detecting)
    options = options_of({name: given.get(name) for name in ("level", "seed")})
    if not 0 <= wrong_keys <= 10_000:
        raise UsageError(f"--wrong-keys cannot be {wrong_keys}.", "Give from 0 to 10,000.")
    if not 1 <= threshold <= 30:
        hint = "Give a z-score from 1 to 30, such as 4."
        raise UsageError(f"--threshold cannot be {threshold:g}.", hint)
    facts = detection.detect(flat(inputs), by, wrong_keys, threshold, given, options)
    return noting(
        report.report(facts),
        given,
        **facts.mark.model_dump(exclude={"bias"}),
        tokenizer=facts.tokenizer,
        vocab_size=facts.vocab_size,
        device=facts.device,
        wrong_keys=wrong_keys,
        by=facts.by,
    )
