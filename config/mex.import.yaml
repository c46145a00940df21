# vedette import config/mex.import.yaml FOLDER --out bags/mex
# FOLDER holds act, acw, dc_0.05_0.05 and pm_1.0_1.0.
rig: mex.yaml
sensors:
  # The accelerometers' files are in g.
  thigh: {files: "act/{person}/{exercise}_act_{take}.csv", time: 1, columns: 2-4, scale: 9.80665}
  wrist: {files: "acw/{person}/{exercise}_acw_{take}.csv", time: 1, columns: 2-4, scale: 9.80665}
  depth_camera:
    files: "dc*/{person}/{exercise}_dc_{take}.csv"
    time: 1
    columns: 2-193
    shape: [12, 16]
  mat:
    files: "pm*/{person}/{exercise}_pm_{take}.csv"
    time: 1
    columns: 2-513
    shape: [32, 16]
bag: "{person}/{exercise}_{take}"
label: "{exercise}"
label_names:
  "01": knee_rolling
  "02": bridging
  "03": pelvic_tilt
  "04": clam
  "05": extension_in_lying
  "06": prone_punches
  "07": superman
group: "{person}"
splits: {train: 1-18, validation: 19-22, test: 23-30}
