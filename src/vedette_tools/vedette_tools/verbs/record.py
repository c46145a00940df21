"""`vedette record`: a rig's topics into a bag, and labels into a CSV file."""

import sys
import time
from contextlib import suppress
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from vedette_core.errors import VedetteError
from vedette_core.launch.programs import Stopper, cap_threads, require_ros
from vedette_tools.verbs import new_app

app = new_app()


@app.command()
def record(
    rig: Annotated[Path, Argument(help="The rig whose topics are recorded.")],
    out: Annotated[
        Path | None, Option(help="The new bag's folder; by default recordings/DATE_TIME.")
    ] = None,
    labels: Annotated[
        Path | None, Option(help="The labels file to add to; by default labels.csv beside the bag.")
    ] = None,
    label: Annotated[str, Option(help="The label to begin with.")] = "",
    group: Annotated[str, Option(help="The person or run; it stays within one split.")] = "",
    duration: Annotated[float | None, Option(min=0.1, help="Stop after so many seconds.")] = None,
    namespace: Annotated[str, Option(help="Where the rig's relative topics are.")] = "",
    use_sim_time: Annotated[bool, Option(help="Take log times from /clock.")] = False,
) -> None:
    """Record a rig's topics and your labels.

    Set the label with a key, or by publishing its name (std_msgs/String) on record/label.
    Stop with q or Ctrl-C.
    """
    with Stopper() as stopper:
        cap_threads()
        from vedette_core.bags import BagWriter
        from vedette_core.config.rig import load_rig
        from vedette_tools.record.label_log import LabelLog

        loaded = load_rig(rig)
        require_ros()
        from vedette_core.ros.process import observer
        from vedette_tools.ros.recorder import Recorder, class_named

        try:
            label = class_named(label, loaded)
        except ValueError as error:
            raise VedetteError(f"--label: {error}") from None
        out = out or Path("recordings", time.strftime("%Y-%m-%d_%H-%M-%S"))
        log = LabelLog(labels or out.parent / "labels.csv", out, group)
        recorder, had_folder = None, out.is_dir()
        with observer("record", namespace, sim_time=use_sim_time) as pump:
            bag = BagWriter(out, live=True)
            try:
                with bag:
                    recorder = Recorder(pump, loaded, bag, log, label)
                    print(f"Recording to {out}.", flush=True)
                    recorder.run(stopper, duration)
            except OSError as error:
                raise VedetteError(
                    f"cannot go on writing {out}: {error.strerror}. What was recorded until now "
                    "is readable; make room, and record again"
                ) from None
            finally:
                if recorder is None or recorder.first_ns is None:
                    _remove_empty_bag(out, keep_folder=had_folder)
            for warning in recorder.warnings():
                print(f"warning: {warning}", file=sys.stderr)
        if recorder.first_ns is None:
            raise VedetteError(f"no message came, so no bag was kept; try `vedette doctor {rig}`")
        count = len(log.rows)
        rows = f"{count} label{'s' * (count > 1)} in {log.path}" if count else "no labels"
        print(f"Recorded {recorder.seconds:.1f} s to {out}, with {rows}.")


def _remove_empty_bag(bag: Path, *, keep_folder: bool) -> None:
    """Only the bag's own files: others may have been put beside them meanwhile."""
    from vedette_core.bags.files import METADATA

    if not bag.is_dir():
        bag.unlink()
        return
    for name in (METADATA, f"{bag.name}_0.mcap"):
        (bag / name).unlink(missing_ok=True)
    if not keep_folder:
        with suppress(OSError):
            bag.rmdir()
