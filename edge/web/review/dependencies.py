"""How a route gets the surveys that its address names."""

from typing import Annotated

from fastapi import Depends, Request

from edge.web.review.desk import Desk, Desks


async def _desks(request: Request) -> Desks:
    desks: Desks = request.app.state.desks
    return desks


AllDesks = Annotated[Desks, Depends(_desks)]


async def _desk(key: str, desks: AllDesks) -> Desk:
    return desks.find(key)


OpenDesk = Annotated[Desk, Depends(_desk)]
