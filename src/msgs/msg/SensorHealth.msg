# One sensor's part in a decision. Its state is the first of these that holds.

string STATE_NEVER_SEEN = "never_seen"
string STATE_STALE = "stale"
string STATE_INVALID = "invalid"
string STATE_DAMAGED = "damaged"
string STATE_OK = "ok"

string name
string state
string reason
float64 damage     # probability of damage; NaN where there is no estimate
float64 doc        # this sensor's degree of confidence, 0 to 1
float64 coverage   # the share of the window that had data, 0 to 1
