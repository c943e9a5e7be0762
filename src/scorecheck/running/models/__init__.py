"""The kinds of model that can be run. Each is imported only when it is named."""

from scorecheck.errors import missing_extra
from scorecheck.running.functions import Function
from scorecheck.running.models.backend import Backend, Execution
from scorecheck.running.planning.plan import ModelSpec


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
    try:
        from scorecheck.running.models.local.transformer import Transformer
    except ModuleNotFoundError as error:
        if error.name not in ("torch", "transformers"):
            raise
        raise missing_extra(spec.name, "local") from None
    return Transformer(spec, execution)
