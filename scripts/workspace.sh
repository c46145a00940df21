#!/usr/bin/env bash
# Build the colcon workspace into install/: workspace.sh VENV sourced|embedded|none
set -eo pipefail
cd "$(dirname "$0")/.."
venv=$(cd "$1" && pwd) ros=$2
export PATH="$venv/bin:$PATH"
hook=$(printf 'export PATH=%q:"$PATH"' "$venv/bin")

if [[ $ros == none ]]; then
    echo "No ROS 2 is sourced, and the embedded one needs Linux x86-64 with Python 3.10 to 3.13."
    echo "Every command works but run, watch and record."
    mkdir -p install && echo "$hook" >install/setup.bash
    exit
fi

# What was built on one ROS 2 is of no use to another.
if [[ -f install/.environment && $(<install/.environment) != "$venv" ]]; then
    rm -rf install build/colcon
fi
if [[ $ros == embedded ]]; then
    export AMENT_PREFIX_PATH=$venv CMAKE_PREFIX_PATH=$venv
    unset COLCON_PREFIX_PATH
    hook+=$(printf '\nexport AMENT_PREFIX_PATH="$AMENT_PREFIX_PATH":%q' "$venv")
fi

# colcon keeps a list of the files in config/, and fails once one is gone, as a retrained model's are.
rm -rf build/colcon/fusion_node install/fusion_node

echo "Building the workspace"
# Run from the environment, so that the nodes' shebangs find its packages.
python -m colcon --log-level error build --symlink-install \
    --base-paths src training --build-base build/colcon --event-handlers console_direct- \
    --cmake-args -DPython3_EXECUTABLE="$venv/bin/python" -DCMAKE_BUILD_TYPE=Release \
    -DBUILD_TESTING=OFF -Wno-dev --no-warn-unused-cli
for script in install/setup.*sh; do echo "$hook" >>"$script"; done
echo "$venv" >install/.environment

source install/setup.bash
python -c 'import rclpy, vedette_msgs.msg'
