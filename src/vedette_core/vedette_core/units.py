"""Time is seconds in files that people write, and integer nanoseconds everywhere else."""

SECOND = 1_000_000_000


def to_ns(seconds: float) -> int:
    """Seconds as the nearest whole number of nanoseconds."""
    return round(seconds * SECOND)
