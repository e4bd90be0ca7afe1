"""Simulated reader studies, in which readers, cases and the draft's effect on each of them all vary."""

import numpy as np
from scipy.stats import norm

from suremed.metrics import crossed
from suremed.metrics.arms import Arm, allocate

ARMS = [Arm("no-draft"), Arm("draft"), Arm("draft-fixed")]
SPREADS = {"reader": 0.4, "case": 0.6, "reader in arm": 0.2, "case in arm": 0.3, "read": 0.6}
TOTAL = np.sqrt(sum(spread**2 for spread in SPREADS.values()))


def latent(rng, readers, cases, effect):
    """By arm, one normal value for each read. Its mean is `effect` with a draft, and 0 without."""
    reader, case = rng.normal(0, SPREADS["reader"], readers), rng.normal(0, SPREADS["case"], cases)
    reader_in = rng.normal(0, SPREADS["reader in arm"], (readers, len(ARMS)))
    case_in = rng.normal(0, SPREADS["case in arm"], (cases, len(ARMS)))
    values = {arm: [] for arm in ARMS}
    for r, queue in allocate(range(cases), range(readers), ARMS, int(rng.integers(2**31))).items():
        for c, arm in queue:
            a = ARMS.index(arm)
            shift = effect * (arm != Arm.NO_DRAFT) + reader_in[r, a] + case_in[c, a]
            values[arm].append(
                crossed.Value(r, c, reader[r] + case[c] + shift + rng.normal(0, SPREADS["read"]))
            )
    return values


def coverage(readers, cases, effect, runs, seed=0):
    """The share of intervals that hold the truth, and the share of differences that exclude 0."""
    rng, held, found = np.random.default_rng(seed), {}, []
    for _ in range(runs):
        values = latent(rng, readers, cases, effect)
        drafted, control = values["draft"], values[Arm.NO_DRAFT]
        hit, control_hit = ([v._replace(value=v.value > -0.5) for v in arm] for arm in (drafted, control))
        rate, control_rate = (norm.cdf((shift + 0.5) / TOTAL) for shift in (effect, 0))
        figures = {
            "mean": (crossed.mean(drafted), effect),
            "difference of means": (crossed.difference(drafted, control), effect),
            "share": (crossed.share(hit), rate),
            "difference of shares": (crossed.difference(hit, control_hit), rate - control_rate),
        }
        for name, (figure, truth) in figures.items():
            if figure.interval:
                held.setdefault(name, []).append(figure.interval[0] <= truth <= figure.interval[1])
        found.append(figures["difference of means"][0].interval[0] > 0)
    return {name: float(np.mean(each)) for name, each in held.items()}, float(np.mean(found))
