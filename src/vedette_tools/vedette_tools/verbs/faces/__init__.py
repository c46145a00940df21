"""`vedette faces`: the gallery, lone images, and adapters for other modalities."""

from vedette_tools.verbs import new_app
from vedette_tools.verbs.faces import adapters, people

app = new_app()
app.info.help = "Enrol and identify people; train and evaluate adapters."
app.info.no_args_is_help = True
app.command()(people.enrol)
app.command("list")(people.list_people)
app.command()(people.rename)
app.command()(people.remove)
app.command()(people.identify)
app.command()(adapters.pair)
app.command()(adapters.train)
app.command()(adapters.evaluate)
