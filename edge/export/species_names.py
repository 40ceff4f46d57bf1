"""Scientific names, which biological records need."""

from edge.findings.findings import Findings

# For species that a reviewer names and no model's card does.
USUAL = {
    "japanese knotweed": "Reynoutria japonica",
    "giant knotweed": "Reynoutria sachalinensis",
    "bohemian knotweed": "Reynoutria x bohemica",
    "himalayan balsam": "Impatiens glandulifera",
    "giant hogweed": "Heracleum mantegazzianum",
    "rhododendron": "Rhododendron ponticum",
    "buddleia": "Buddleja davidii",
    "butterfly bush": "Buddleja davidii",
    "common ragwort": "Jacobaea vulgaris",
    "broad leaved dock": "Rumex obtusifolius",
    "tree of heaven": "Ailanthus altissima",
    "cherry laurel": "Prunus laurocerasus",
    "winter heliotrope": "Petasites pyrenaicus",
}


def scientific_names(findings: Findings) -> dict[str, str]:
    """For each species of the surveys that has one."""
    usual = {name: USUAL.get(name.lower().replace("-", " ").replace("_", " ")) for name in findings.species}
    cards = (source.card for source in findings.sources if source.card)
    stated = {
        kind.name: kind.scientific_name for card in cards for kind in card.species if kind.scientific_name
    }
    return {name: scientific for name, scientific in (usual | stated).items() if scientific}
