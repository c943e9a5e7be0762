"""Every way of asking that a plan crosses, and which items are asked in which."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import product

import numpy as np

from scorecheck.core.wording import variant_name
from scorecheck.data.items import Item, fingerprint
from scorecheck.data.templates import placeholders
from scorecheck.features.run.planning.plan import LIKELIHOOD_RULES, Plan, Template
from scorecheck.stats import Bools
from scorecheck.stats.sparse_grid import balanced_sample


@dataclass(frozen=True, eq=False)
class Setting:
    """One way of asking. Each rule that scores the reply makes a variant of it."""

    template: Template
    variants: Mapping[str, str]  # by rule
    order: int = 0
    shots: int = 0
    draw: int = 0
    paraphrase: int = 0
    temperature: float | None = None

    @property
    def generates(self) -> bool:
        return next(iter(self.variants)) not in LIKELIHOOD_RULES

    @property
    def repeated(self) -> bool:
        """Whether ``--repeats`` applies to it."""
        return self.generates and not self.template.preset

    def name_of(self, rule: str) -> str:
        """The variant as results name it."""
        return variant_name([self.variants[rule], self.template.name])


def shows_options(template: Template) -> bool:
    return bool({"options", "choices"} & set(placeholders(template.text)))


def settings_of(plan: Plan) -> list[Setting]:
    return [setting for template in plan.grid.templates for setting in _under(template, plan)]


def _under(template: Template, plan: Plan) -> Iterator[Setting]:
    grid, hidden = plan.grid, plan.scoring.scorer == "choice" and not shows_options(template)
    if template.rule:
        yield Setting(template, {template.rule: ""}, shots=template.shots or 0)
        return
    likely = [r for r in grid.rules if r in LIKELIHOOD_RULES and not (hidden and r == "letter")]
    written = [rule for rule in grid.rules if rule not in LIKELIHOOD_RULES]
    decodings: list[tuple[Sequence[str], float | None]] = [(likely, None)]
    decodings += [(written, each) for each in grid.temperatures] or [(written, None)]
    draws = [(shots, draw) for shots in grid.shots for draw in range(grid.draws if shots else 1)]
    for order, (shots, draw), paraphrase, (rules, temperature) in product(
        range(1 if hidden else grid.orders), draws, range(grid.paraphrases + 1), decodings
    ):
        parts = [
            f"order {order}" if grid.orders > 1 else None,
            f"{shots}-shot" if grid.shots[1:] else None,
            f"draw {draw}" if grid.draws > 1 and shots else None,
            f"paraphrase {paraphrase}" if paraphrase else None,
        ]
        if temperature is not None and grid.temperatures[1:]:
            parts.append(f"temperature {temperature:g}")
        if variants := {rule: variant_name([rule, *parts]) for rule in rules}:
            yield Setting(template, variants, order, shots, draw, paraphrase, temperature)


def seed_for(*parts: object) -> int:
    """A seed that depends on these alone: not on the order of work, nor on a library's version."""
    return int(fingerprint(parts)[:8], 16) >> 1


def shuffled(items: Sequence[Item], *salt: object) -> list[Item]:
    """The items in a seeded random order, with each cluster's items together."""

    def place(item: Item) -> tuple[str, str]:
        return fingerprint((salt, item.fields.get("cluster", item.id))), item.id

    return sorted(items, key=place)


def repeats_of(plan: Plan, items: Sequence[Item]) -> list[int]:
    """How often each item's answer is generated."""
    pilot = {item.id for item in shuffled(items, plan.seed, "pilot")[: plan.grid.pilot]}
    return [plan.grid.repeats if item.id in pilot else 1 for item in items]


def asked(plan: Plan, settings: int, items: int) -> Bools:
    """Which items each setting is tried on. Every model gets the same sample."""
    if not plan.grid.budget or plan.grid.budget >= settings * items:
        return np.ones((settings, items), dtype=bool)
    # NumPy keeps this older generator's stream the same in every version.
    rng = np.random.RandomState(seed_for(plan.seed, "budget"))
    return balanced_sample(settings, items, plan.grid.budget, rng)
