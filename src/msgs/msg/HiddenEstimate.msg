# One sensor's report on the window that ends at header.stamp. It is sent every hop, with no
# data too: that tells a dead sensor from a dead generator.

string STATUS_NEVER_SEEN = "never_seen"
string STATUS_STALE = "stale"
string STATUS_INVALID = "invalid"
string STATUS_OK = "ok"

std_msgs/Header header
string sensor
string model_id
string status
string reason
float64 coverage        # the share of the window that had data, 0 to 1
int64 clock_offset_ns   # arrival minus stamp
float32[] hidden        # the window's place in the shared space; empty unless ok
float32[] signature     # features of the signal itself, to detect damage; empty unless ok
