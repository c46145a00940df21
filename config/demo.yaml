# The demo's rig: the perimeter site that `vedette simulate` writes and `vedette run` plays live.
window: 2.0
hop: 0.5
classes: [no_target, human, vehicle]
sensors:
  geophone: {topic: geophone/samples, type: vedette_msgs/msg/SampleBlock, rate: 200}
  microphone: {topic: microphone/samples, type: vedette_msgs/msg/SampleBlock, rate: 2000}
  camera: {topic: camera/image_raw, type: sensor_msgs/msg/Image, rate: 5}
credit: "Simulated by Vedette: a perimeter site."
