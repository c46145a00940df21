"""vedette inspect"""

import json
from pathlib import Path
from typing import Annotated

import typer

from vedette_core.bags import Bag
from vedette_core.config.rig import absolute_topic
from vedette_core.datasets.labels import LabelRow, write_labels
from vedette_core.errors import VedetteError
from vedette_core.files.atomic import atomic_path
from vedette_core.limits import MAX_SETTINGS_BYTES
from vedette_core.names import printable, suggest
from vedette_tools.inspection.outputs import check_outputs, seal
from vedette_tools.inspection.report import as_json, as_text
from vedette_tools.inspection.starter import Proposal, propose_sensors, rig_text
from vedette_tools.inspection.survey import survey_bag
from vedette_tools.verbs import new_app

app = new_app()
_PLOT_FORMATS = (".png", ".svg", ".pdf")


@app.command()
def inspect(
    bags: Annotated[list[Path], typer.Argument(metavar="BAG...")],
    rig: Annotated[
        Path | None, typer.Option("--write-rig", help="Write a starting rig, from the first bag.")
    ] = None,
    labels: Annotated[
        Path | None,
        typer.Option("--write-labels", help="Write a labels template, with a row for each bag."),
    ] = None,
    plot: Annotated[
        Path | None, typer.Option(help="Draw one bag's sensors over time (.png, .svg or .pdf).")
    ] = None,
    topics: Annotated[
        list[str] | None, typer.Option("--topic", help="Only this topic; may be repeated.")
    ] = None,
    in_json: Annotated[bool, typer.Option("--json", help="A JSON line for each bag.")] = False,
) -> None:
    """Show a bag's topics, types, rates, gaps and clock offsets (log time minus stamp)."""
    if plot and (len(bags) > 1 or plot.suffix.lower() not in _PLOT_FORMATS):
        raise VedetteError(f"--plot takes one bag, and a {' or '.join(_PLOT_FORMATS)} file")
    check_outputs(rig, labels, plot)
    proposal, *_ = [
        _describe(path, topics or [], in_json, decode_all=bool(rig or plot) and at == 0)
        for at, path in enumerate(bags)
    ]
    if rig and not proposal.sensors:
        raise VedetteError(f"{bags[0]} has no topic that can be a sensor, so there is no rig")
    if plot:
        # Matplotlib takes longer to import than most bags take to survey.
        from vedette_tools.inspection.plot import plot_sensors

        with Bag(bags[0]) as bag:
            plot_sensors(bag, proposal.sensors, plot)
        typer.echo(f"Wrote {plot}", err=True)
    if rig:
        with atomic_path(rig) as draft:
            draft.write_text(rig_text(proposal, bags[0]), encoding="utf-8")
            seal(draft, "rig")
            if draft.stat().st_size > MAX_SETTINGS_BYTES:
                raise VedetteError(
                    f"the rig would be over {MAX_SETTINGS_BYTES >> 10} kB; choose with --topic"
                )
        typer.echo(f"Wrote {rig}; train on it as it is, or name its classes first", err=True)
    if labels:
        write_labels(labels, [LabelRow(path, None, None, "") for path in bags])
        typer.echo(f"Wrote {labels}; fill in its labels, with a row for each stretch", err=True)


def _describe(path: Path, topics: list[str], in_json: bool, *, decode_all: bool) -> Proposal:
    with Bag(path) as bag:
        for warning in bag.warnings:
            typer.echo(f"warning: {warning}", err=True)
        wanted = {absolute_topic(topic) for topic in topics}
        for topic in wanted - bag.topics.keys():
            raise VedetteError(printable(f"{path} has no {topic}; {suggest(topic, bag.topics)}"))
        surveys = survey_bag(bag, wanted or bag.topics, decode_all=decode_all)
        proposal = propose_sensors(bag, surveys)
        typer.echo(
            json.dumps(as_json(bag, surveys, proposal))
            if in_json
            else as_text(bag, surveys, proposal)
        )
    return proposal
