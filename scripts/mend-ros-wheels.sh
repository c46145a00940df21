#!/usr/bin/env bash
# The ROS 2 wheels name include folders of the machine that built them, which stops CMake:
# mend-ros-wheels.sh PREFIX
sed -i 's|"/opt/python/[^"]*"|""|' "$1"/share/*/cmake/*generator_pyExport.cmake
