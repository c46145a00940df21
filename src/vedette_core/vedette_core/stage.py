"""What live nodes and recordings both drive."""

from typing import Protocol, TypeVar

Output_co = TypeVar("Output_co", covariant=True)


class Stage(Protocol[Output_co]):
    """Work with deadlines, in nanoseconds. It is told the time."""

    @property
    def deadline_ns(self) -> int | None:
        """When `advance` next has work; None if it has yet to be told the time."""

    def advance(self, now_ns: int) -> Output_co:
        """Do what is due by now, and return what that produced."""
