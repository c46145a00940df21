"""Keeps a demo, a test or a benchmark away from any real robot on the network."""

import os
import random
import socket

# DDS gives domain d the UDP ports from 7400 + 250 d. These lie below the ephemeral range.
_DOMAINS = range(40, 100)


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
