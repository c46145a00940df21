# HAPT: six activities, felt by a phone at the waist. hapt.import.yaml makes the bags.
window: 2.56
hop: 0.64
classes: [walking, upstairs, downstairs, sitting, standing, laying]
sensors:
  accelerometer:
    topic: imu/accel
    type: sensor_msgs/msg/Imu
    rate: 50
    fields: [linear_acceleration.x, linear_acceleration.y, linear_acceleration.z]
  gyroscope:
    topic: imu/gyro
    type: sensor_msgs/msg/Imu
    rate: 50
    fields: [angular_velocity.x, angular_velocity.y, angular_velocity.z]
credit: HAPT by Reyes-Ortiz, Oneto, Samà, Parra and Anguita, UCI Machine Learning Repository
