"""What a model showed of each text, and of each order of some texts. Files keep these fields."""

from typing import Annotated

from msgspec import Meta, Struct

FORMAT = 1
MARK = "scorecheck_probes"  # the column that holds the format
NEEDS_CONTROLS = "It needs --unseen: items of the same kind that the model cannot have seen."

# No log-probability is above zero, but for rounding. One that is must be a loss or a probability.
LogProbability = Annotated[float, Meta(le=1e-3, ge=-1e300)]


class Probe(Struct, omit_defaults=True):
    """A row about an ``item``, or about one ``order`` of a shard."""

    model: str = "model"
    item: str | None = None
    control: bool = False
    text: str | None = None
    pair: str | None = None  # shared by an original and its regenerated copy
    cluster: str | None = None
    logprobs: tuple[LogProbability, ...] = ()  # of each token
    means: tuple[LogProbability, ...] = ()  # of the log-probability at each place, by the model
    deviations: tuple[Annotated[float, Meta(ge=0, le=1e300)], ...] = ()
    hidden: str | None = None  # the end of the text, which the model was to write
    output: str | None = None
    shard: str | None = None
    order: tuple[str, ...] = ()  # the shard's texts, as they were put
    published: bool = False
    logprob: LogProbability | None = None
    method: str | None = None  # with ``error``: what could not be collected
    error: str | None = None
    key: str | None = None  # of the request, so that it is not made again
