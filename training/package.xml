<?xml version="1.0"?>
<package format="3">
  <name>vedette_training</name>
  <version>0.1.0</version>
  <description>Training, calibration and export of Vedette models</description>
  <maintainer email="maintainers@vedette.invalid">Vedette maintainers</maintainer>
  <license>Apache-2.0</license>

  <exec_depend>fusion_node</exec_depend>
  <exec_depend>hfr_node</exec_depend>
  <exec_depend>vedette_core</exec_depend>

  <!-- `make environment` adds the Python packages that rosdep lacks, or has too old. -->
  <exec_depend>python3-numpy</exec_depend>
  <exec_depend>python3-scipy</exec_depend>

  <export>
    <build_type>ament_python</build_type>
  </export>
</package>
