"""`trainer patches check`"""

import typer

from edge.cli.progress import progress_bars
from trainer.cli.sets import (
    DataArgument,
    ReportOption,
    SpeciesOption,
    SynonymOption,
    describe,
    parse_synonyms,
    report_path,
)
from trainer.data.check import check_set, write_check
from trainer.data.sets import read_set


def check(
    data: DataArgument,
    species: SpeciesOption = None,
    synonym: SynonymOption = None,
    report: ReportOption = None,
) -> None:
    """Draw a set's labels on its upright pictures, and name its faults. Exits with 1 if it has any."""
    page = report_path(report, f"{data[0].resolve().name}-labels")
    with progress_bars() as progress:
        sets = [check_set(read_set(path, species, parse_synonyms(synonym)), progress) for path in data]
    for checked in sets:
        print(describe(checked.found))
        for tally in checked.tallies:
            for level, (positive, negative, unsure) in (("frames", tally.frames), ("patches", tally.patches)):
                print(f"  {tally.species}, {level}: {positive} with it, {negative} without, {unsure} unsure")
        for problem in checked.problems:
            print(f"  Fault: {problem.file} {problem.text}.")
    write_check(sets, page)
    print(f"The labels are drawn in {page}")
    if any(checked.problems for checked in sets):
        raise typer.Exit(1)
