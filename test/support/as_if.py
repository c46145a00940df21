"""`as_if.py SET_UP ARGUMENTS` runs `vedette` on real DDS, with another set-up's message info."""

import sys
import time

from vedette_core.ros import internals
from vedette_tools.cli import main


def jazzy(info):
    return {key: value for key, value in info.items() if key != "publisher_gid"}


def cyclone(info):
    return info | {"received_timestamp": time.time_ns(), "publication_sequence_number": None}


def humble_cyclone(info):
    return {"source_timestamp": info["source_timestamp"], "received_timestamp": 0}


def take(subscription, real_take=internals.take):
    taken = real_take(subscription)
    return taken and (taken[0], SET_UPS[sys.argv[1]](taken[1]))


SET_UPS = {"installed": dict, "jazzy": jazzy, "cyclone": cyclone, "humble_cyclone": humble_cyclone}

if __name__ == "__main__":
    internals.take = take
    main(sys.argv[2:])
