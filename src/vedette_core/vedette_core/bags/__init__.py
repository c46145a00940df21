"""Reading and writing bags with no ROS installed."""

from vedette_core.bags.reader import Bag, TopicInfo
from vedette_core.bags.writer import BagWriter
from vedette_core.messages.message_types import MessageType, message_type, new_header, new_message

__all__ = [
    "Bag",
    "BagWriter",
    "MessageType",
    "TopicInfo",
    "message_type",
    "new_header",
    "new_message",
]
