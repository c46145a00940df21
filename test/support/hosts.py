"""Two computers on one machine: network namespaces joined by a cable, and by nothing else."""

import json
import os
import subprocess
from contextlib import ExitStack


def ip(*arguments):
    return subprocess.run(["ip", *arguments], check=True, capture_output=True, text=True).stdout


class TwoHosts(ExitStack):
    """Entering raises OSError or CalledProcessError where namespaces cannot be made."""

    def __enter__(self):
        self.names = {host: f"vedette_{os.getpid()}_{host}" for host in ("base", "mast")}
        with ExitStack() as undo:
            for name in self.names.values():
                ip("netns", "add", name)
                undo.callback(ip, "netns", "delete", name)
            base, mast = self.names.values()
            ip("-n", base, "link", "add", "cable", "type", "veth", "peer", "cable", "netns", mast)
            for number, name in enumerate(self.names.values(), 1):
                ip("-n", name, "address", "add", f"192.0.2.{number}/24", "dev", "cable")
                ip("-n", name, "link", "set", "lo", "up")
                ip("-n", name, "link", "set", "cable", "up")
                ip("-n", name, "route", "add", "224.0.0.0/4", "dev", "cable")
            self.push(undo.pop_all())
        return self

    def on(self, host):
        """A command prefix. DDS would cheat through shared memory, so it is held to UDP."""
        settings = ["ROS_AUTOMATIC_DISCOVERY_RANGE=SUBNET", "FASTDDS_BUILTIN_TRANSPORTS=UDPv4"]
        return ["ip", "netns", "exec", self.names[host], "env", "ROS_LOCALHOST_ONLY=0", *settings]

    def plug(self, connected):
        ip("-n", self.names["base"], "link", "set", "cable", "up" if connected else "down")
        if connected:
            ip("-n", self.names["base"], "route", "replace", "224.0.0.0/4", "dev", "cable")

    def bytes_carried(self):
        [link] = json.loads(ip("-n", self.names["base"], "-s", "-j", "link", "show", "cable"))
        return link["stats64"]["rx"]["bytes"] + link["stats64"]["tx"]["bytes"]
