# Halmstad: four kinds of flying thing, seen by a visible camera.
# halmstad_visible.import.yaml makes the bags.
window: 2.0
hop: 0.5
classes: [airplane, bird, drone, helicopter]
sensors:
  visible: {topic: visible/image/compressed, type: sensor_msgs/msg/CompressedImage, rate: 15}
credit: Halmstad drone detection data set by Svanström, Englund and Alonso-Fernandez, CC0
