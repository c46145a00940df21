# A block of waveform, as from a geophone. header.stamp is the time of its first sample.

std_msgs/Header header
float32 rate      # samples a second, for each channel
uint32 channels
float32[] data    # interleaved: every channel of the first sample, then of the second
