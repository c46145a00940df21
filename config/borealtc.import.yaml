# vedette import config/borealtc.import.yaml FOLDER --out bags/borealtc
# FOLDER holds ASPHALT, FLOORING, ICE, SANDY_LOAM and SNOW.
rig: borealtc.yaml
sensors:
  gyroscope: {files: "{terrain}/imu_{run}.csv", time: time, columns: [wx, wy, wz]}
  accelerometer: {files: "{terrain}/imu_{run}.csv", time: time, columns: [ax, ay, az]}
  motor_current: {files: "{terrain}/pro_{run}.csv", time: time, columns: [curL, curR]}
  wheel_speed: {files: "{terrain}/pro_{run}.csv", time: time, columns: [velL, velR]}
bag: "{terrain}/{run}"
label: "{terrain}"
# Each terrain's runs, in order, take these splits in turn.
split_cycle: [test, validation, train, train, train]
