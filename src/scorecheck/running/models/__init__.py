"""The kinds of model that can be run. Each is imported only when it is named."""

from typing import TYPE_CHECKING, NamedTuple

from scorecheck.errors import missing_extra
from scorecheck.running.functions import Function
from scorecheck.running.models.backend import Backend, Execution
from scorecheck.running.planning.plan import ModelSpec

if TYPE_CHECKING:
    from scorecheck.running.models.local.sealed import Sealed
    from scorecheck.running.models.local.transformer import Transformer


def backend_for(spec: ModelSpec, execution: Execution, function: Function | None) -> Backend:
    if function is not None:
        from scorecheck.running.models.function import FunctionBackend

        return FunctionBackend(spec, execution, function)
    if spec.provider == "openai":
        from scorecheck.running.models.openai import OpenAI

        return OpenAI(spec, execution)
    if spec.provider == "anthropic":
        from scorecheck.running.models.anthropic import Anthropic

        return Anthropic(spec, execution)
    local = local_backends(spec.name)
    return (local.Sealed if spec.provider == "sealed" else local.Transformer)(spec, execution)


class LocalBackends(NamedTuple):
    Transformer: type["Transformer"]
    Sealed: type["Sealed"]


def local_backends(wanted_by: str) -> LocalBackends:
    try:
        from scorecheck.running.models.local.sealed import Sealed
        from scorecheck.running.models.local.transformer import Transformer
    except ModuleNotFoundError as error:
        if error.name not in ("torch", "transformers"):
            raise
        raise missing_extra(wanted_by, "local") from None
    return LocalBackends(Transformer, Sealed)
