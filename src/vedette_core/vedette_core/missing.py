"""Says in one line how to install a Python package that is missing. Standard library only."""

import shlex
import sys
from importlib import metadata

# The name that is imported, and the name that pip knows.
DISTRIBUTIONS = {
    "cv2": "opencv-python-headless",
    "google": "protobuf",
    "huggingface_hub": "huggingface_hub",
    "jinja2": "jinja2",
    "joblib": "joblib",
    "lz4": "lz4",
    "matplotlib": "matplotlib",
    "mcap": "mcap",
    "numpy": "numpy",
    "onnx": "onnx",
    "onnxruntime": "onnxruntime",
    "openvino": "openvino",
    "packaging": "packaging",
    "PIL": "pillow",
    "pydantic": "pydantic",
    "pydantic_core": "pydantic",
    "rich": "rich",
    "rosbags": "rosbags",
    "scipy": "scipy",
    "sklearn": "scikit-learn",
    "soundfile": "soundfile",
    "threadpoolctl": "threadpoolctl",
    "typer": "typer",
    "yaml": "pyyaml",
    "zstandard": "zstandard",
}


def explain_missing(error: ImportError) -> str:
    """The cause and the command that mends it. An error about any other module is raised again."""
    module = (error.name or "").partition(".")[0]
    if module == "torch":
        return "training needs PyTorch; in the checkout, run: make environment EXTRAS=train"
    if module not in DISTRIBUTIONS:
        raise error
    name = DISTRIBUTIONS[module]
    cause = f"the Python package {name} is missing or too old"
    if sys.prefix == sys.base_prefix:
        # A plain `colcon build` does this, and the system's Python is not pip's to change.
        return (
            f"{cause} in {sys.executable}; with Vedette in src/vedette, run in your workspace: "
            "make -C src/vedette environment && "
            "src/vedette/.venv-$ROS_DISTRO/bin/python -m colcon build"
        )
    command = [sys.executable, "-m", "pip", "install", "--upgrade", name]
    # ROS 2's messages are compiled against one major version of NumPy.
    for numpy in list(metadata.distributions(name="numpy"))[:1]:
        command.append(f"numpy=={numpy.version.partition('.')[0]}.*")
    return f"{cause}; run: {shlex.join(command)}"
