# The faces in one image, whose header this is.

std_msgs/Header header
string camera
string modality
Face[] faces
