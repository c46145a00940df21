"""Seeded sensor faults, for whole recordings and for messages one at a time."""

from vedette_core.faults.injector import FaultInjector
from vedette_core.faults.kinds import KINDS
from vedette_core.faults.reading import Unreadable, read_donor, read_samples
from vedette_core.faults.samples import Samples
from vedette_core.faults.spec import FAULT_HELP, Fault, parse_fault
from vedette_core.faults.wear import Wear

__all__ = [
    "FAULT_HELP",
    "KINDS",
    "Fault",
    "FaultInjector",
    "Samples",
    "Unreadable",
    "Wear",
    "parse_fault",
    "read_donor",
    "read_samples",
]
