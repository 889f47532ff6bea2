"""`streamer inspect`."""

import click

from streamer.console import text


@click.command("inspect")
@click.argument("state", type=click.Path(exists=True, file_okay=False))
@click.option("--json", "as_json", is_flag=True, help="Print everything as one JSON object.")
def command(state: str, as_json: bool) -> None:
    """Print the class tree, new classes and topics that a state directory holds.

    It changes nothing and needs no daemon. Beside a running one it shows the latest checkpoint,
    with the tree as it is now.
    """
    from streamer.checkpoint.store import load_model  # NumPy, which --help does not need

    model = load_model(state)
    view = model.view()
    if as_json:
        click.echo(text.as_json(view))
        return
    new = [text.detail(model.detail(branch.class_id)) for branch in view.figures.awaiting_review]
    sections = [text.summary(view.figures), text.tree(view.classes), *new, text.topics(view.topics)]
    click.echo("\n\n".join("\n".join(lines) for lines in sections))
