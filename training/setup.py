from setuptools import find_packages, setup

setup(
    name="vedette_training",
    version="0.1.0",
    packages=find_packages(),
    data_files=[
        ("share/ament_index/resource_index/packages", ["resource/vedette_training"]),
        ("share/vedette_training", ["package.xml"]),
    ],
)
