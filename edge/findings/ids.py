"""IDs for proposed stands. They derive from a name, so every tab and export calls a proposal the same."""

import uuid
from collections.abc import Container

NAMESPACE = uuid.UUID("6f1c1f0e-5d0b-4a53-9a55-0c8d6b1f7a42")


def stand_id(name: str, taken: Container[str] = ()) -> str:
    found = str(uuid.uuid5(NAMESPACE, name))
    return stand_id(found, taken) if found in taken else found
