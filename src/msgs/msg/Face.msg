# One face in an image. Positions are in pixels from the top left corner.

string STATUS_KNOWN = "known"
string STATUS_STRANGER = "stranger"
string STATUS_POOR_QUALITY = "poor_quality"
string STATUS_UNCALIBRATED = "uncalibrated"

float32[4] box          # x, y, width, height
float32[10] landmarks   # x, y of two eyes, the nose and two mouth corners, image left first
uint32 track            # the same for as long as the face stays in view
string status
string name             # empty unless known
float32 similarity      # cosine to the nearest enrolled person; NaN where nobody was compared
