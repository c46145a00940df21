"""Keeps a demo, a test or a benchmark away from any real robot on the network."""

import os
import random
import socket

# DDS gives domain d the UDP ports from 7400 + 250 d. These lie below the ephemeral range.
_DOMAINS = range(40, 100)
_CYCLONE, _FAST_DDS = "rmw_cyclonedds_cpp", "rmw_fastrtps_cpp"
# Each of these can name peers, servers or transports that outrank the discovery range.
_SITE_SETTINGS = (
    "CYCLONEDDS_URI",
    "FASTDDS_BUILTIN_TRANSPORTS",
    "FASTDDS_DEFAULT_PROFILES_FILE",
    "FASTDDS_ENVIRONMENT_FILE",
    "FASTRTPS_DEFAULT_PROFILES_FILE",
    "ROS2_EASY_MODE",
    "ROS_SUPER_CLIENT",
)


def use_plain_dds() -> None:
    """Set this process and its children to a middleware that obeys `private_domain`.

    Call it before importing rclpy, which loads the middleware. Cyclone DDS stays if it was chosen.
    Any other gives way to Fast DDS, ROS 2's default: Zenoh, for one, ignores the discovery range,
    and talks through a router that is open to the network.
    """
    for name in _SITE_SETTINGS:
        os.environ.pop(name, None)
    os.environ["SKIP_DEFAULT_XML_FILE"] = "1"  # Fast DDS's profiles in the working directory.
    if os.environ.get("RMW_IMPLEMENTATION") != _CYCLONE:
        os.environ["RMW_IMPLEMENTATION"] = _FAST_DDS


def private_domain() -> dict[str, str]:
    """Environment variables for discovery on this computer alone, in a domain that is unused."""
    domains = random.SystemRandom().sample(_DOMAINS, len(_DOMAINS))
    domain = next((domain for domain in domains if _is_unused(domain)), domains[0])
    return {
        "ROS_DOMAIN_ID": str(domain),
        "ROS_AUTOMATIC_DISCOVERY_RANGE": "LOCALHOST",
        "ROS_STATIC_PEERS": "",
        "ROS_DISCOVERY_SERVER": "",
    } | ({"ROS_LOCALHOST_ONLY": "1"} if os.environ.get("ROS_DISTRO") == "humble" else {})


def _is_unused(domain: int) -> bool:
    """The first participant in a domain holds its eleventh port."""
    with socket.socket(socket.AF_INET, socket.SOCK_DGRAM) as probe:
        try:
            probe.bind(("127.0.0.1", 7410 + 250 * domain))
        except OSError:
            return False
    return True
