"""Reading and writing bags with no ROS installed."""

from vedette_core.bags.message_types import MessageType, message_type, new_header, new_message
from vedette_core.bags.reader import Bag, TopicInfo
from vedette_core.bags.writer import BagWriter

__all__ = [
    "Bag",
    "BagWriter",
    "MessageType",
    "TopicInfo",
    "message_type",
    "new_header",
    "new_message",
]
