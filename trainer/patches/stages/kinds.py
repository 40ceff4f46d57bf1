"""The stages' names, apart from their code so that `--help` need not load torch."""

from enum import StrEnum


class Stage(StrEnum):
    HABITAT = "habitat"
    SEQUENCE = "sequence"
    SECOND_LOOK = "second-look"
