import click

from steerdex import Index
from steerdex.cli import options, terminal

DEFAULT_PORT = 8391  # always the same, so that bookmarks work


@options.command("serve")
@options.number(
    "--port",
    type=click.IntRange(0, 65535),
    default=DEFAULT_PORT,
    show_default=True,
    help="0 takes any free one.",
)
@options.index
def run(port: int, index: str | None) -> None:
    """Browse and search in a web page that only this computer can reach.

    Example: idx serve --port 8000
    """
    from steerdex.cli.web.server import listen

    library = Index(index)
    pictures = terminal.count(library.count(), "picture")
    server, address = listen(library, port)
    terminal.line(address, "bold")
    terminal.message(f"Open that address to see {pictures}. Ctrl+C stops the server.")
    server.run()
