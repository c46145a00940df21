"""The executables that a plan can start."""

from vedette_core.launch.command import Program

generator = Program("fusion_node", "generator")
fusion = Program("fusion_node", "fusion")
simulated_sensors = Program("fusion_node", "simulated_sensors")
faces = Program("hfr_node", "faces")
bag_player = Program("vedette_core", "bag_player")
