# vedette import config/halmstad_thermal.import.yaml FOLDER --out bags/halmstad_thermal
# FOLDER holds Video_IR.
rig: halmstad_thermal.yaml
sensors:
  thermal: {files: "Video_IR/IR_{target}_{clip}.mp4"}
bag: "{target}/{clip}"
label: "{target}"
# Neighbouring clips share a background, so splits and groups are runs of consecutive clips.
split_shares: {train: 60, validation: 15, test: 25}
group_size: 6
