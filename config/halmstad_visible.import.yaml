# vedette import config/halmstad_visible.import.yaml FOLDER --out bags/halmstad_visible
# FOLDER holds Video_V.
rig: halmstad_visible.yaml
sensors:
  visible: {files: "Video_V/V_{target}_{clip}.mp4"}
bag: "{target}/{clip}"
label: "{target}"
# Neighbouring clips share a background, so splits and groups are runs of consecutive clips.
split_shares: {train: 60, validation: 15, test: 25}
group_size: 6
