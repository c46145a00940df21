# vedette import config/esc10.import.yaml FOLDER --out bags/esc10
# FOLDER holds "001 - Dog bark" and the nine other classes.
rig: esc10.yaml
sensors:
  microphone: {files: "{number} - {sound}/{fold}-{clip}.ogg"}
bag: "{number}/{fold}-{clip}"
label: "{sound}"
# Clips that were cut from one recording share a fold.
group: "{fold}"
splits: {train: [1, 2, 5], validation: 3, test: 4}
