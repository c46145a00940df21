from pathlib import Path

from setuptools import find_packages, setup

SHARED = [*Path("launch").glob("*.py"), *Path("config").rglob("*.*")]

setup(
    name="fusion_node",
    version="0.1.0",
    packages=find_packages(),
    data_files=[
        ("share/ament_index/resource_index/packages", ["resource/fusion_node"]),
        ("share/fusion_node", ["package.xml"]),
        *((f"share/fusion_node/{path.parent}", [str(path)]) for path in SHARED),
    ],
    entry_points={
        "console_scripts": [
            "generator = fusion_node.ros.executables:generator",
            "fusion = fusion_node.ros.executables:fusion",
            "simulated_sensors = fusion_node.ros.executables:simulated_sensors",
            "planner = fusion_node.launching.planner:main",
        ],
    },
)
