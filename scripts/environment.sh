#!/usr/bin/env bash
# Make or update the virtual environment: environment.sh VENV sourced|embedded|none [EXTRA,...]
set -euo pipefail
venv=$1 ros=$2 extras=${3:-}
cd "$(dirname "$0")/.."

options=() wanted=(--editable ".${extras:+[$extras]}")
if [[ $extras == *train* ]]; then
    # On Arm, later releases bring gigabytes of CUDA wheels.
    if [[ $(uname -m) == aarch64 ]]; then torch=torch==2.9.1; else torch=torch==2.13.0; fi
    wanted+=("${TORCH:-$torch}")
fi
if [[ $ros != none ]]; then
    wanted+=(--requirement scripts/colcon.txt)
    command -v cmake >/dev/null || wanted+=("cmake<4")
fi
if [[ $ros == embedded ]]; then wanted+=(--requirement scripts/ros-wheels.txt); fi
if [[ $ros == sourced ]]; then
    options=(--system-site-packages)
    # The distribution's messages are compiled against its own major version of NumPy.
    if [[ $("${PYTHON:-python3}" -c 'import numpy; print(numpy.__version__)') == 1.* ]]; then
        wanted+=("numpy==1.26.*" "opencv-python-headless==4.11.*")
    else
        wanted+=("numpy>=2,<3")
    fi
fi

[[ -x $venv/bin/pip ]] || "${PYTHON:-python3}" -m venv ${options[@]+"${options[@]}"} "$venv"
echo "Installing Python packages into $venv"
"$venv/bin/python" -m pip install --quiet --quiet --disable-pip-version-check "${wanted[@]}"

if [[ $ros == embedded ]]; then scripts/mend-ros-wheels.sh "$venv"; fi
if [[ $ros == sourced ]]; then
    # At start-up, apt's protobuf and Matplotlib claim these namespaces, and would hide the newer
    # ones here. This file is read before theirs.
    site=$("$venv/bin/python" -c 'import sysconfig; print(sysconfig.get_path("purelib"))')
    echo 'import importlib.util as u; [__import__(n) for n in ("google", "mpl_toolkits") if u.find_spec(n)]' \
        >"$site/vedette-namespaces.pth"
fi
