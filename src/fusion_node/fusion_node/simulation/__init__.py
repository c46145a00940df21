"""Simulated sensors with ground truth, for bags and for the live demo."""

from fusion_node.simulation.orbit import ORBIT
from fusion_node.simulation.perimeter import PERIMETER
from fusion_node.simulation.stream import Reading, Scenario, Truth, readings

SCENARIOS = {"perimeter": PERIMETER, "orbit": ORBIT}
# The demo's model was trained on other seeds.
DEMO_SEED = 100

__all__ = ["ORBIT", "PERIMETER", "SCENARIOS", "Reading", "Scenario", "Truth", "readings"]
