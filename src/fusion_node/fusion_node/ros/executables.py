"""The package's console scripts."""

from vedette_core.ros.executables import Executable

generator = Executable("fusion_node.ros.generator_node:GeneratorNode")
fusion = Executable("fusion_node.ros.fusion_node:FusionNode")
simulated_sensors = Executable("fusion_node.ros.simulator_node:SimulatorNode")
