<?xml version="1.0"?>
<package format="3">
  <name>hfr_node</name>
  <version>0.1.0</version>
  <description>Face recognition on visible and thermal cameras</description>
  <maintainer email="maintainers@vedette.invalid">Vedette maintainers</maintainer>
  <license>Apache-2.0</license>

  <exec_depend>rclpy</exec_depend>
  <exec_depend>sensor_msgs</exec_depend>
  <exec_depend>vedette_core</exec_depend>
  <exec_depend>vedette_msgs</exec_depend>

  <!-- `make environment` adds the Python packages that rosdep lacks, or has too old. -->
  <exec_depend>python3-numpy</exec_depend>

  <export>
    <build_type>ament_python</build_type>
  </export>
</package>
