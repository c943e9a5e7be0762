"""The kinds of model that can be run. Each is imported only when it is named."""

from typing import TYPE_CHECKING, NamedTuple

from scorecheck.core.errors import missing_extra
from scorecheck.features.run.planning.plan import ModelSpec
from scorecheck.models.backend import Backend, Execution
from scorecheck.models.functions import Function

if TYPE_CHECKING:
    from scorecheck.models.local.sealed import Sealed
    from scorecheck.models.local.transformer import Transformer


def backend_for(spec: ModelSpec, execution: Execution, function: Function | None) -> Backend:
    if function is not None:
        from scorecheck.models.function import FunctionBackend

        return FunctionBackend(spec, execution, function)
    if spec.provider == "openai":
        from scorecheck.models.openai import OpenAI

        return OpenAI(spec, execution)
    if spec.provider == "anthropic":
        from scorecheck.models.anthropic import Anthropic

        return Anthropic(spec, execution)
    local = local_backends(spec.name)
    return (local.Sealed if spec.provider == "sealed" else local.Transformer)(spec, execution)


class LocalBackends(NamedTuple):
    Transformer: type["Transformer"]
    Sealed: type["Sealed"]


def local_backends(wanted_by: str) -> LocalBackends:
    try:
        from scorecheck.models.local.sealed import Sealed
        from scorecheck.models.local.transformer import Transformer
    except ModuleNotFoundError as error:
        if error.name not in ("torch", "transformers"):
            raise
        raise missing_extra(wanted_by, "local") from None
    return LocalBackends(Transformer, Sealed)
