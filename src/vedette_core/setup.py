from setuptools import find_packages, setup

setup(
    name="vedette_core",
    version="0.1.0",
    packages=find_packages(),
    data_files=[
        ("share/ament_index/resource_index/packages", ["resource/vedette_core"]),
        ("share/vedette_core", ["package.xml"]),
    ],
    package_data={"vedette_core": ["share/*/*.*", "share/*/*/*.*"]},
    entry_points={
        "console_scripts": [
            "bag_player = vedette_core.ros.executables:bag_player",
        ],
    },
)
