"""One module for each verb, imported only when that verb runs."""

import typer


def new_app() -> typer.Typer:
    """An empty Typer app with the settings that every verb shares."""
    # Markup stays off so that brackets in users' names and paths are printed as they are.
    return typer.Typer(add_completion=False, rich_markup_mode=None, pretty_exceptions_enable=False)
