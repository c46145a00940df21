from setuptools import find_packages, setup

setup(
    name="vedette_tools",
    version="0.1.0",
    packages=find_packages(),
    data_files=[
        ("share/ament_index/resource_index/packages", ["resource/vedette_tools"]),
        ("share/vedette_tools", ["package.xml"]),
    ],
    package_data={"": ["*.html", "*.j2", "*.css", "templates/*", "py.typed"]},
    entry_points={
        "console_scripts": [
            "vedette = vedette_tools.cli:main",
        ],
    },
)
