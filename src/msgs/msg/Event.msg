# A change that has lasted for several windows.

string TARGET_BEGAN = "target_began"
string TARGET_ENDED = "target_ended"
string SENSOR_FAILED = "sensor_failed"
string SENSOR_RECOVERED = "sensor_recovered"

std_msgs/Header header
string kind
string subject   # a class or a sensor
string reason
string[] names   # the people recognised while the target lasted
