"""Private variants on an arena: what is left of the one that is shown."""

from typing import Any

import numpy as np

from scorecheck.core import wording
from scorecheck.core.errors import UsageError
from scorecheck.core.result import Caveat
from scorecheck.features.arena.leader import Lead
from scorecheck.features.arena.rated import Rated
from scorecheck.stats import selection as curse
from scorecheck.study import selection
from scorecheck.study.selection import Attempts, Row


def corrected(
    rated: Rated, tries: Attempts | None
) -> tuple[list[Row], list[Row], list[str], list[Caveat]]:
    """Rows of winners and of tries, findings and caveats."""
    if tries is None:
        return _unknown(rated)
    rows, each = list[tuple[Row, list[int]]](), list[Row]()
    for m, number in tries.counted(rated.models, int(rated.main[0])).items():
        if rated.anchor and rated.anchor[0] == m:
            raise UsageError("The anchor's rating cannot be corrected.", "Anchor another model.")
        row = selection.from_count(rated.estimate[m], rated.se[m], number, rated.options.alpha)
        rows.append((row | {"model": rated.models[m]}, [m]))
    if own := tries.among(rated.models):
        if len(set(rated.graph.group[own])) > 1:
            raise UsageError(
                "These tries never met, even through others.", "Collect votes that link them."
            )
        contrast = rated.against[own]
        names, covariance = [rated.models[m] for m in own], contrast @ rated.covariance @ contrast.T
        row, each = selection.from_all(
            names, rated.estimate[own], covariance + 1e-9 * np.eye(len(own)), rated.options
        )
        rows.append((row, own))
    findings, caveats = [], []
    for row, own in rows:
        name, bound = rated.short[row["model"]], "up to " * (len(own) == 1)
        findings.append(
            f"As the best of {row['tries']:,}, {name} is flattered by {bound}{row['penalty']:.1f} "
            f"points. Corrected, it is rated {row['estimate']:.0f} "
            f"({row['low']:.0f} to {row['high']:.0f})."
        )
        caveats += _lost_lead(rated, row, own)
    return (
        [{**rated.key, **row} for row, _ in rows],
        [{**rated.key, **row} for row in each],
        findings,
        caveats[:1],
    )


def _own_noise(rated: Rated, m: int) -> float:
    """Against the mean of the others: of few models, the mean of all moves with the one."""
    return float(np.sqrt(rated.covariance[m, m]) / rated.centred[m, m])


def _lost_lead(rated: Rated, row: dict[str, Any], own: list[int]) -> list[Caveat]:
    leader, rival = int(rated.main[0]), next((m for m in rated.main if m not in own), None)
    if leader not in own or rival is None:
        return []
    clear = rival not in Lead.of(rated).unbeaten
    lead = rated.estimate[leader] - rated.estimate[rival]
    if own[1:]:  # the tries are among the rivals, which a clear leader has all beaten
        clear = Lead.of(rated).clear or rated.ranks[0][rival] > 1
        clear, stays = False, clear or row["estimate"] > rated.estimate[rival]
    elif clear:
        se, alpha = float(rated.gap_se(leader, rival)), rated.options.alpha
        stays = selection.from_count(lead, se, row["tries"], alpha)["low"] > 0
    else:
        stays = lead > _own_noise(rated, leader) * curse.expected_best(row["tries"])
    if stays:
        return []
    message = (
        f"Being the best of {row['tries']:,} tries could explain {rated.short[row['model']]}'s "
        f"lead over {rated.name(rival)}."
    )
    severity = rated.options.severity("best_of", blocks=bool(clear))
    return [Caveat("best_of", severity, message, "Collect fresh votes for the winner alone.")]


def _unknown(rated: Rated) -> tuple[list[Row], list[Row], list[str], list[Caveat]]:
    leader, second = rated.main[:2]
    lead, name = rated.estimate[leader] - rated.estimate[second], rated.name(leader)
    tries = curse.tries_to_gain(lead / _own_noise(rated, int(leader)))
    row = {**rated.key, "model": rated.models[leader], "given": "nothing", "tries": tries}
    row |= {"observed": rated.estimate[leader], "penalty": lead if tries else None}
    finding = f"No likely number of hidden tries would explain {name}'s lead."
    if tries and tries <= 1000:
        finding = f"The best of {wording.about(tries)} equal hidden tries would have {name}'s lead."
    return [row], [], [finding] if Lead.of(rated).clear else [], []
