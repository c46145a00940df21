# BorealTC: five terrains, felt by a Husky robot. borealtc.import.yaml makes the bags.
window: 1.7
hop: 0.5
classes: [asphalt, flooring, ice, sandy_loam, snow]
sensors:
  gyroscope:
    topic: imu/gyro
    type: sensor_msgs/msg/Imu
    rate: 100
    fields: [angular_velocity.x, angular_velocity.y, angular_velocity.z]
  accelerometer:
    topic: imu/accel
    type: sensor_msgs/msg/Imu
    rate: 100
    fields: [linear_acceleration.x, linear_acceleration.y, linear_acceleration.z]
  motor_current:
    topic: motors/current
    type: sensor_msgs/msg/JointState
    rate: 6.5
    fields: [effort.left, effort.right]
  wheel_speed:
    topic: wheels/speed
    type: sensor_msgs/msg/JointState
    rate: 6.5
    fields: [velocity.left, velocity.right]
credit: BorealTC by LaRocque, Guimont-Martin, Duclos, Giguère and Pomerleau, IROS 2024, MIT licence
