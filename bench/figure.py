"""A row of the report."""

from dataclasses import dataclass

HEADER = "| What | Baseline | eksready | Result | Target | Met |\n|---|---|---|---|---|---|"


@dataclass(frozen=True)
class Figure:
    what: str
    baseline: str
    ours: str
    result: str
    target: str = ""
    met: bool | None = None
    """None for a figure that has no target."""

    def row(self) -> str:
        verdict = {True: "yes", False: "**no**", None: ""}[self.met]
        return f"| {' | '.join((self.what, self.baseline, self.ours, self.result, self.target, verdict))} |"


def amount(value: float, unit: str) -> str:
    return f"{value:.{0 if value >= 100 or unit == 'MB' else 1 if value >= 2 else 2}f} {unit}"


def ratio(what: str, baseline: float, ours: float, at_most: float | None, unit: str = "s") -> Figure:
    times = ours / baseline
    target, met = ("", None) if at_most is None else (f"at most {at_most:g}x", times <= at_most)
    return Figure(what, amount(baseline, unit), amount(ours, unit), f"{times:.2f}x", target, met)
