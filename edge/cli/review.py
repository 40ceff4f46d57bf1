"""`edge review`: the ecologist's app, in the browser."""

import threading
import webbrowser
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from edge.web.review.desk import Desks

if TYPE_CHECKING:
    from edge.web.server import Server

USUAL_PORT = 8642


def review(
    folders: Annotated[
        list[Path] | None,
        typer.Argument(
            metavar="[DIR]...", help="Surveys to review together. With none, pick them in the browser."
        ),
    ] = None,
    port: Annotated[
        int | None, typer.Option(min=0, max=65535, help=f"[default: {USUAL_PORT}, or any if that is taken]")
    ] = None,
    browser: Annotated[bool, typer.Option(help="Open the app in the default browser.")] = True,
) -> None:
    """Review flagged stands in the browser. Only this computer can reach the app."""
    server = _server(Desks(folders or []), port)
    print(
        f"Reviewing at {server.url}\nEvery change is saved as it is made. Press Ctrl-C to stop.", flush=True
    )
    if browser:
        threading.Thread(target=webbrowser.open, args=[server.url], daemon=True).start()
    with suppress(KeyboardInterrupt):
        server.run()


def _server(desks: Desks, port: int | None) -> "Server":
    """The usual port lets the browser remember the reviewer, and lets open tabs outlive a restart."""
    # Imported only now, while another core decodes the first screen's pictures.
    from edge.web.review.app import review_app
    from edge.web.server import server_on

    return server_on(review_app(desks), port, USUAL_PORT)
