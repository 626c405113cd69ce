"""Result rows, and the table that they make."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Row:
    work: str
    unit: str
    ours: float
    peer: str
    theirs: float
    target: float
    higher_is_better: bool

    @classmethod
    def parse(cls, line: str) -> "Row":
        _, work, unit, ours, peer, theirs, target, higher = line.rstrip("\n").split("\t")
        return cls(work, unit, float(ours), peer, float(theirs), float(target), higher == "1")

    @property
    def ratio(self) -> float | None:
        """How many times better than the peer."""
        if not self.peer:
            return None
        return self.ours / self.theirs if self.higher_is_better else self.theirs / self.ours

    @property
    def met(self) -> bool | None:
        if not self.target:
            return None
        if self.ratio is not None:
            return self.ratio >= self.target
        return self.ours >= self.target if self.higher_is_better else self.ours <= self.target

    def cells(self) -> list[str]:
        ours = quantity(self.ours, self.unit)
        met = {None: "", True: "yes", False: "**no**"}[self.met]
        if self.ratio is None:
            bound = "at least" if self.higher_is_better else "at most"
            target = f"{bound} {quantity(self.target, self.unit)}" if self.target else ""
            return [self.work, ours, "", "", "", target, met]
        target = f"{figure(self.target)}x" if self.target else ""
        theirs = quantity(self.theirs, self.unit)
        return [self.work, ours, self.peer, theirs, f"{figure(self.ratio)}x", target, met]


def figure(value: float) -> str:
    return f"{value:,.0f}" if 100 <= abs(value) < 1e12 else f"{value:.3g}"


def quantity(value: float, unit: str) -> str:
    if unit == "s":
        for smaller in ("ms", "µs", "ns"):
            if 0 < abs(value) < 1:
                value, unit = value * 1000, smaller
    return f"{figure(value)} {unit}".strip()


def markdown(rows: list[Row]) -> str:
    lines = [["Work", "Ours", "Peer", "Theirs", "Ratio", "Target", "Met"]]
    lines += [["---", "--:", "---", "--:", "--:", "--:", "---"]]
    lines += [[cell.replace("|", r"\|") for cell in row.cells()] for row in rows]
    return "".join(f"| {' | '.join(line)} |\n" for line in lines)
