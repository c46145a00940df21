# ESC-10: ten everyday sounds, heard by one microphone. esc10.import.yaml makes the bags.
window: 4.0
hop: 0.25
classes:
  [dog_bark, rain, sea_waves, baby_cry, clock_tick, person_sneeze, helicopter, chainsaw, rooster,
   fire_crackling]
sensors:
  microphone: {topic: microphone/samples, type: vedette_msgs/msg/SampleBlock, rate: 16000}
credit: ESC-10 by Piczak, ACM Multimedia 2015, CC BY 3.0
