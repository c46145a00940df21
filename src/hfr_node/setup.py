from setuptools import find_packages, setup

setup(
    name="hfr_node",
    version="0.1.0",
    packages=find_packages(),
    data_files=[
        ("share/ament_index/resource_index/packages", ["resource/hfr_node"]),
        ("share/hfr_node", ["package.xml"]),
    ],
    entry_points={
        "console_scripts": [
            "faces = hfr_node.ros.executables:faces",
        ],
    },
)
