<?xml version="1.0"?>
<package format="3">
  <name>vedette_core</name>
  <version>0.1.0</version>
  <description>What every Vedette node shares: rigs, messages, bags and their player, inference</description>
  <maintainer email="maintainers@vedette.invalid">Vedette maintainers</maintainer>
  <license>Apache-2.0</license>

  <exec_depend>rclpy</exec_depend>
  <exec_depend>builtin_interfaces</exec_depend>
  <exec_depend>diagnostic_msgs</exec_depend>
  <exec_depend>lifecycle_msgs</exec_depend>
  <exec_depend>rcl_interfaces</exec_depend>
  <exec_depend>rosgraph_msgs</exec_depend>
  <exec_depend>sensor_msgs</exec_depend>
  <exec_depend>std_msgs</exec_depend>
  <exec_depend>std_srvs</exec_depend>
  <exec_depend>vedette_msgs</exec_depend>

  <!-- `make environment` adds the Python packages that rosdep lacks, or has too old. -->
  <buildtool_depend>python3-venv</buildtool_depend>
  <exec_depend>python3-numpy</exec_depend>
  <exec_depend>python3-yaml</exec_depend>

  <export>
    <build_type>ament_python</build_type>
  </export>
</package>
