"""Seeded sensor faults, for whole recordings and for messages one at a time."""

from vedette_core.faults.active import ActiveFault
from vedette_core.faults.injector import FaultInjector
from vedette_core.faults.kinds import KINDS
from vedette_core.faults.reading import Unreadable, read_donor, read_samples
from vedette_core.faults.samples import Samples
from vedette_core.faults.spec import FAULT_HELP, Fault, parse_fault

__all__ = [
    "FAULT_HELP",
    "KINDS",
    "ActiveFault",
    "Fault",
    "FaultInjector",
    "Samples",
    "Unreadable",
    "parse_fault",
    "read_donor",
    "read_samples",
]
