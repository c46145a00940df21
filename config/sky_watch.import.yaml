# vedette import config/sky_watch.import.yaml FOLDER --out bags/sky_watch
# FOLDER holds Audio, Video_IR and Video_V.
# The clips are matched by class and were not recorded together. Each thermal clip gets a visible
# clip and a sound of its class and split. These repeat within a split, but never cross to another.
rig: sky_watch.yaml
sensors:
  thermal: {files: "Video_IR/IR_{target}_{clip}.mp4"}
  visible: {files: "Video_V/V_{target}_{clip}.mp4", matched_by_class: true}
  microphone:
    files: "Audio/{target}_{clip}.wav"
    channels: mix
    matched_by_class: true
    # The set has no sounds of aeroplanes or birds.
    stand_ins: {airplane: BACKGROUND, bird: BACKGROUND}
bag: "{target}/{clip}"
label: "{target}"
# Neighbouring clips share a background, so splits and groups are runs of consecutive clips.
split_shares: {train: 60, validation: 15, test: 25}
group_size: 6
