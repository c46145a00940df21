# A sky watch: a thermal camera, a visible camera and a microphone, from the Halmstad data set.
# Its clips were matched by class and not recorded together. sky_watch.import.yaml makes the bags.
window: 2.0
hop: 0.5
classes: [airplane, bird, drone, helicopter]
sensors:
  thermal: {topic: thermal/image/compressed, type: sensor_msgs/msg/CompressedImage, rate: 15}
  visible: {topic: visible/image/compressed, type: sensor_msgs/msg/CompressedImage, rate: 15}
  microphone: {topic: microphone/samples, type: vedette_msgs/msg/SampleBlock, rate: 16000}
credit: >-
  Halmstad drone detection data set by Svanström, Englund and Alonso-Fernandez, CC0.
  Its clips were matched by class and not recorded together.
