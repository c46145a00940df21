# Halmstad: four kinds of flying thing, seen by a thermal camera.
# halmstad_thermal.import.yaml makes the bags.
window: 2.0
hop: 0.5
classes: [airplane, bird, drone, helicopter]
sensors:
  thermal: {topic: thermal/image/compressed, type: sensor_msgs/msg/CompressedImage, rate: 15}
credit: Halmstad drone detection data set by Svanström, Englund and Alonso-Fernandez, CC0
