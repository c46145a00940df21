# vedette import config/hapt.import.yaml FOLDER --out bags/hapt
# FOLDER is RawData.
rig: hapt.yaml
sensors:
  # The accelerometer's files are in g.
  accelerometer: {files: "acc_exp{run}_user{person}.txt", time: none, columns: 1-3, scale: 9.80665}
  gyroscope: {files: "gyro_exp{run}_user{person}.txt", time: none, columns: 1-3}
bag: "{person}/{run}"
intervals:
  files: labels.txt
  placeholders: {run: 1, person: 2}
  label: 3
  start: 4
  end: 5
  time_unit: rows
label_names:
  "1": walking
  "2": upstairs
  "3": downstairs
  "4": sitting
  "5": standing
  "6": laying
  "7": stand_to_sit
  "8": sit_to_stand
  "9": sit_to_lie
  "10": lie_to_sit
  "11": stand_to_lie
  "12": lie_to_stand
# The changes of posture are no class of the rig's. They are kept in all_labels.csv.
other_labels: [stand_to_sit, sit_to_stand, sit_to_lie, lie_to_sit, stand_to_lie, lie_to_stand]
group: "{person}"
splits: {train: 1-18, validation: 19-22, test: 23-30}
