"""How the demo's decisions compare with what was really there."""

from bisect import bisect_right
from collections.abc import Iterator
from dataclasses import dataclass, field

from fusion_node.records import Decision
from fusion_node.simulation import PERIMETER
from vedette_core.units import SECOND, to_ns

BROKEN_SENSOR = "camera"


@dataclass
class Score:
    """The run lasts `seconds` from `start_ns`, and the camera is covered for its second half."""

    seconds: int
    start_ns: int | None = None
    scenes: list[tuple[int, str]] = field(default_factory=list)
    decisions: list[Decision] = field(default_factory=list)

    @property
    def fault(self) -> str:
        """The camera's fault, as `--fault` takes it."""
        return f"{BROKEN_SENSOR}:covered@{self.seconds // 2}-{self.seconds + 60}"

    def truth(self, begin_ns: int, end_ns: int) -> str | None:
        """The class, if one scene holds the whole of this stretch."""
        first = bisect_right(self.scenes, begin_ns, key=lambda scene: scene[0])
        last = bisect_right(self.scenes, end_ns - 1, key=lambda scene: scene[0])
        return self.scenes[first - 1][1] if first == last > 0 else None

    def lines(self) -> Iterator[str]:
        """A summary to print, with a line for each half of the run."""
        start, window = self.start_ns or 0, to_ns(PERIMETER.rig.window)
        broken, end = start + self.seconds // 2 * SECOND, start + self.seconds * SECOND
        first = max(start + window, min((d.stamp_ns for d in self.decisions), default=0))
        phases = {
            "All sensors working": (first - 1, broken),
            f"The {BROKEN_SENSOR} covered": (broken, end),
        }
        yield "How the fused result held up (simulated sensors, and a small sample):"
        for title, (after, until) in phases.items():
            made = [one for one in self.decisions if after < one.stamp_ns <= until]
            due = until // PERIMETER.rig.hop_ns - after // PERIMETER.rig.hop_ns
            pairs = [(one.label, self.truth(one.stamp_ns - window, one.stamp_ns)) for one in made]
            right = [label == truth for label, truth in pairs if truth]
            flagged = sum(one.sensors[BROKEN_SENSOR].state != "ok" for one in made)
            yield (
                f"  {title}: {len(made)} of {due} decisions made; right in {sum(right)} of the "
                f"{len(right)} that lay within one scene; {BROKEN_SENSOR} flagged in {flagged}."
            )
