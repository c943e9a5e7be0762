"""The work that a plan gives one model, and how its replies become scored rows."""

import json
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any

import msgspec

from scorecheck.data.items import Materials, Paraphrase, fingerprint
from scorecheck.data.schema import TRUNCATING
from scorecheck.data.store import UNSCORED, Scored
from scorecheck.features.run import grid
from scorecheck.features.run.planning.plan import LOCAL, Plan
from scorecheck.features.run.prompts import Prompter, Shown, Style
from scorecheck.features.run.scorers import answers, likelihood
from scorecheck.features.run.scorers.judgement import Judgement, Scorer
from scorecheck.models.functions import described
from scorecheck.models.messages import Failure, Reply, Request

Rewordings = Mapping[tuple[str, int], Paraphrase]  # by item and number


def key_of(identity: Mapping[str, Any], request: Request) -> str:
    """Of the model, its revision and endpoint, the prompt, the decoding and the repeat."""
    return fingerprint((identity, request))[:32]


def style_of(identity: Mapping[str, Any]) -> Style:
    local = identity["name"].partition(":")[0] in LOCAL
    return Style(identity["chat"], local, identity.get("item", False))


@dataclass(eq=False)
class Task:
    """One item, asked in one way, once."""

    shown: Shown
    setting: grid.Setting
    repeat: int
    written_by: str | None
    work: "Work"

    @cached_property
    def requests(self) -> dict[str, Request]:
        return self.work.prompter.requests(self.shown, self.setting, self.repeat)

    @cached_property
    def keys(self) -> dict[str, str]:
        return {role: key_of(self.work.identity, each) for role, each in self.requests.items()}

    def blank(self, rule: str) -> Scored:
        """The row, but for what the reply decides."""
        setting, work = self.setting, self.work
        metric = (
            work.plan.decision.metric if work.plan.scoring.grades(self.shown.item) else UNSCORED
        )
        return Scored(
            work.run, work.model, self.shown.item.id, setting.template.name, setting.variants[rule],
            self.repeat, metric, rule, setting.order, setting.shots,
            setting.draw, setting.temperature, setting.paraphrase, self.written_by,
        )  # fmt: skip


class Work:
    def __init__(
        self,
        plan: Plan,
        materials: Materials,
        rewordings: Rewordings,
        *,
        run: str,
        model: str,
        identity: Mapping[str, Any],
    ) -> None:
        self.plan, self.rewordings = plan, rewordings
        self.run, self.model, self.identity = run, model, identity
        self.items = materials.items[: plan.items.count]
        self.prompter = Prompter(plan, materials.examples, style_of(identity), model)
        self.settings = grid.settings_of(plan)
        self.asked = grid.asked(plan, len(self.settings), len(self.items))
        self.repeats = grid.repeats_of(plan, self.items)

    def _cells(self, positions: Sequence[int]) -> Iterator[tuple[int, grid.Setting, int]]:
        for position in positions:
            for setting, asked in zip(self.settings, self.asked[:, position], strict=True):
                reworded = (self.items[position].id, setting.paraphrase) in self.rewordings
                if asked and (reworded or not setting.paraphrase):
                    repeated = setting.generates and not setting.template.preset
                    yield position, setting, self.repeats[position] if repeated else 1

    def size(self) -> int:
        return sum(repeats for _, _, repeats in self._cells(range(len(self.items))))

    def tasks(self, positions: Sequence[int] | None = None) -> Iterator[Task]:
        positions = range(len(self.items)) if positions is None else positions
        for position, setting, repeats in self._cells(positions):
            item, written_by = self.items[position], None
            if paraphrase := self.rewordings.get((item.id, setting.paraphrase)):
                item = msgspec.structs.replace(item, question=paraphrase.question)
                written_by = paraphrase.written_by
            shown = self.prompter.show(item, setting)
            for repeat in range(repeats):
                yield Task(shown, setting, repeat, written_by, self)


def score(task: Task, outcomes: Mapping[str, Reply | Failure], scorer: Scorer) -> Iterator[Scored]:
    """A row for each rule. A failure's text never reaches a scorer."""
    shown = task.shown
    gold = shown.labels[shown.gold] if shown.choices else shown.gold
    gold = gold if isinstance(gold, str | None) else json.dumps(gold)
    for rule in task.setting.variants:
        roles = likelihood.needs(rule)
        row = task.blank(rule)._replace(gold=gold, request=task.keys[roles[0]])
        replies = {role: reply for role in roles if isinstance(reply := outcomes[role], Reply)}
        if failed := [each for role in roles if isinstance(each := outcomes[role], Failure)]:
            yield row._replace(status="error", failure=failed[0].kind, error=failed[0].message)
            continue
        reply = replies[roles[0]]
        counted = [n for n in (reply.input_tokens, reply.output_tokens) if n is not None]
        row = row._replace(
            tokens=sum(counted) if counted else None,
            cost=reply.cost,
            latency=reply.latency,
            shortened=reply.shortened,
        )
        if task.setting.generates:
            yield _written(row, task, reply, scorer)
        else:
            top = task.setting.template.top
            yield _likeliest(
                row, shown, likelihood.merits(rule, shown, task.requests, replies, top)
            )


def _likeliest(row: Scored, shown: Shown, merits: Sequence[float | None]) -> Scored:
    """An option outside a server's top list is unknown, but less likely than any inside it."""
    row = row._replace(choice_logprobs=json.dumps(list(merits)))
    known = sorted((value for value in merits if value is not None), reverse=True)
    if not known:
        error = "No option is among the likeliest tokens that the server lists."
        return row._replace(status="error", failure="outside_top", error=error)
    picked = list(merits).index(known[0])
    tied = known[0] == likelihood.OUTSIDE_TOP or len(set(shown.choices)) < len(shown.choices)
    margin = known[0] - known[1] if known[1:] and not tied else None
    return row._replace(
        score=float(picked == shown.gold), answer=shown.labels[picked], margin=margin
    )


def _written(row: Scored, task: Task, reply: Reply, scorer: Scorer) -> Scored:
    template, text, scoring = task.setting.template, reply.text or "", task.work.plan.scoring
    # One token is all that such a preset wants, so it was not cut short.
    cut = reply.finish_reason in TRUNCATING and not template.one_token
    row = row._replace(
        output=text, finish_reason=None if template.one_token else reply.finish_reason
    )
    refused = "refusal" if reply.finish_reason in ("refusal", "content_filter") else None
    said = bool(text.strip() or reply.tool_calls)
    status = "truncated" if cut else "ok" if said else "empty"
    if row.metric == UNSCORED:
        return row._replace(status=status, failure=refused)
    if not said:
        return row._replace(score=0.0, status=status, failure=refused)
    if template.one_token:
        scorer = answers.exact_letter
    elif scoring.scorer == "choice" and not grid.shows_options(template):
        scorer = partial(answers.choice, labelled=False)
    try:
        judged = scorer(task.shown, reply, row.rule == "lenient")
    except Exception as error:  # a schema whose reference leads nowhere, say
        judged = Judgement(None, error=f"The scorer raised {described(error)}")
    if judged.score is None:
        return row._replace(status="error", failure="scorer_error", error=judged.error)
    if cut and scoring.scorer in ("choice", "number") and _answered_first(task, reply, scorer):
        row, cut = row._replace(finish_reason="length_after_answer"), False
    named = next((name for name, rule in scoring.failures.items() if re.search(rule, text)), None)
    return row._replace(
        score=0.0 if named else float(judged.score),
        status="truncated" if cut else "unparsed" if judged.unparsed and not named else "ok",
        failure=named or refused or judged.failure,
        answer=judged.answer,
    )


def _answered_first(task: Task, reply: Reply, scorer: Scorer) -> bool:
    """Whether the lines that were finished state an answer, so that only chatter was lost."""
    finished = (reply.text or "").strip().rpartition("\n")[0]
    return not scorer(task.shown, Reply(text=finished), False).unparsed
