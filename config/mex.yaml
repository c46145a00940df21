# MEx: seven physiotherapy exercises, seen by two accelerometers, a depth camera and a pressure mat.
# mex.import.yaml makes the bags.
window: 5.0
hop: 2.0
classes: [knee_rolling, bridging, pelvic_tilt, clam, extension_in_lying, prone_punches, superman]
sensors:
  thigh:
    topic: thigh/imu
    type: sensor_msgs/msg/Imu
    rate: 100
    fields: [linear_acceleration.x, linear_acceleration.y, linear_acceleration.z]
  wrist:
    topic: wrist/imu
    type: sensor_msgs/msg/Imu
    rate: 100
    fields: [linear_acceleration.x, linear_acceleration.y, linear_acceleration.z]
  # The camera is specified at 15 Hz, but its files hold 9 to 12 frames a second.
  depth_camera: {topic: depth_camera/image, type: sensor_msgs/msg/Image, rate: 10}
  mat: {topic: mat/image, type: sensor_msgs/msg/Image, rate: 15}
credit: >-
  MEx by Wijekoon, Wiratunga and Cooper, UCI Machine Learning Repository,
  doi:10.24432/C59K6T, CC BY 4.0
