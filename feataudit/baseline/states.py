"""The state of a finding, from what the baseline holds and what is measured today."""

from typing import Literal, Protocol

from feataudit.baseline.entries import KnownFinding
from feataudit.results import State, Status

Standing = Literal["over", "under", "gone", "unmeasurable"]
"""Against the check's limit. `gone` is for a finding on something that is no longer a feature."""

STATUS: dict[State, Status] = {
    **dict.fromkeys(("new", "worsened", "lost", "removed", "renamed"), "fail"),
    **dict.fromkeys(("borderline", "swapped"), "warn"),
    **dict.fromkeys(("accepted", "resolved"), "pass"),
}


class Tolerance(Protocol):
    def is_worse(self, accepted: float, now: float) -> bool: ...

    def is_borderline(self, near: float, now: float) -> bool: ...


def state_of(
    standing: Standing, now: float, accepted: KnownFinding | None, near: KnownFinding | None, tolerance: Tolerance
) -> State:
    """For a finding that is over the limit, or accepted, or both."""
    if standing != "over":
        return "lost" if standing == "unmeasurable" else "resolved"
    if accepted:
        return "worsened" if tolerance.is_worse(accepted.value, now) else "accepted"
    return "borderline" if near and tolerance.is_borderline(near.value, now) else "new"
