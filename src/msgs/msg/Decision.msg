# The fused result for the window that ends at header.stamp.

std_msgs/Header header
string label              # empty when unknown: no sensor works, or they flatly conflict
float64 doc               # the fused degree of confidence, 0 to 1
float64 conflict          # the mass lost to disagreement, 0 to 1
string[] classes
float64[] probabilities   # one for each class; they sum to 1
SensorHealth[] sensors
