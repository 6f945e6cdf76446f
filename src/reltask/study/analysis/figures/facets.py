"""How a grid's domains are dealt to panels."""

from collections.abc import Sequence

from reltask.study.config.grids import spelled
from reltask.study.config.layout import DOMAIN, Layout

MOST_PANELS = 36


def facets(layout: Layout, keys: Sequence[str]) -> dict[str, list[str]]:
    """By its title, the domains of each combination of the values of `keys`."""
    order = {key: list(map(spelled, layout.levels(key))) for key in keys}
    groups: dict[tuple[int, ...], list[str]] = {}
    for domain, own in layout.values.items():
        groups.setdefault(tuple(order[key].index(spelled(own[key])) for key in keys), []).append(domain)

    def title(places: tuple[int, ...]) -> str:
        values = {key: order[key][place] for key, place in zip(keys, places, strict=True)}
        return ", ".join(value if key == DOMAIN else f"{key} = {value}" for key, value in values.items())

    return {title(places): groups[places] for places in sorted(groups)}


def heading(title: str, panels: int) -> str:
    return title if panels <= MOST_PANELS else f"The first {MOST_PANELS} of {panels} panels. {title}"
