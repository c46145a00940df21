"""The `vedette` command. A verb's module is imported only when it runs, so help is instant."""

import io
import signal
import sys
from importlib import import_module

from vedette_core.errors import VedetteError
from vedette_tools.processes.interrupts import exit_on_signals

# Verb: its module in `verbs`, which holds a Typer `app`, and its line in the help.
VERBS = {
    "run": ("run", "Start the nodes for a rig, or the demo."),
    "watch": ("watch", "Show live decisions, sensor health and faces."),
    "doctor": ("doctor", "Check the install, the model and the live topics."),
    "record": ("record", "Record a rig's topics and your labels."),
    "inspect": ("inspect", "Describe a bag, and start a rig or labels from it."),
    "import": ("import_csv", "Turn tables, sounds and videos into bags."),
    "simulate": ("simulate", "Write simulated bags with their rig and labels."),
    "train": ("train", "Learn the sensors' health, or classes too."),
    "calibrate": ("calibrate", "Fit a model to a changed robot, with no labels."),
    "replay": ("replay", "Run bags through a model and save its decisions."),
    "evaluate": ("evaluate", "Report how a model holds up when sensors fail."),
    "faces": ("faces", "Enrol and identify people; train and evaluate adapters."),
}


def _show_overview(arguments: list[str]) -> None:
    from vedette_tools.verbs import new_app  # Here, so that a missing Typer is explained too.

    app = new_app()
    app.info.help = "Sensor fusion that survives failing sensors, and faces on visible and thermal."
    app.info.no_args_is_help = True
    for verb, (_, summary) in VERBS.items():
        app.command(verb, help=summary)(lambda: None)
    app(arguments, prog_name="vedette")


def main(arguments: list[str] | None = None) -> None:
    """Run the command line, by default the process's own. Ends by raising SystemExit."""
    if arguments is None and signal.getsignal(signal.SIGINT) is signal.default_int_handler:
        # The process is ours, so Ctrl-C is to be quiet while Python shuts down, too.
        signal.signal(signal.SIGINT, signal.SIG_DFL)
    with exit_on_signals():
        _run(sys.argv[1:] if arguments is None else arguments)


def _run(arguments: list[str]) -> None:
    from vedette_core.missing import explain_missing  # Slow enough for a Ctrl-C to land in.

    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        if arguments and arguments[0] in VERBS:
            module = import_module(f"vedette_tools.verbs.{VERBS[arguments[0]][0]}")
            module.app(arguments[1:], prog_name=f"vedette {arguments[0]}")
        else:
            _show_overview(arguments)
    except (VedetteError, OSError) as error:
        sys.exit(f"error: {error}")
    except ImportError as error:
        sys.exit(f"error: {explain_missing(error)}")


if __name__ == "__main__":
    main()
