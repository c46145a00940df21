"""The package's console scripts."""

from vedette_core.ros.executables import Executable

faces = Executable("hfr_node.ros.face_node:FaceNode")
