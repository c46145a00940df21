# The fused result for the window that ends at header.stamp.

string REASON_NO_SENSOR = "no_sensor"
string REASON_CONFLICT = "conflict"
string REASON_UNFAMILIAR = "unfamiliar"

std_msgs/Header header
string label              # empty when unknown
string reason             # why it is unknown; otherwise empty
float64 doc               # the fused degree of confidence, 0 to 1
float64 conflict          # the mass lost to disagreement, 0 to 1
string[] classes
float64[] probabilities   # one for each class; they sum to 1
SensorHealth[] sensors
