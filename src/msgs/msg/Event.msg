# A change that has lasted for several windows.

string TARGET_BEGAN = "target_began"
string TARGET_ENDED = "target_ended"
string SENSOR_FAILED = "sensor_failed"
string SENSOR_RECOVERED = "sensor_recovered"
string UNFAMILIAR_BEGAN = "unfamiliar_began"
string UNFAMILIAR_ENDED = "unfamiliar_ended"

std_msgs/Header header
string kind
string subject   # a class, a sensor, or "unfamiliar"
string reason
string[] names   # the people recognised while the target lasted
