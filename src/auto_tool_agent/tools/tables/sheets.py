"""Picks one table from a file that holds several."""


def choose_sheet(names: list[str], wanted: str | int | None) -> str:
    """The sheet with this name, in any letter case, or at this place from 0; or else the only one."""
    if wanted is None:
        if len(names) == 1:
            return names[0]
        raise ValueError(f"It has several sheets with data: {names}. Pass the one to read, such as sheet={names[0]!r}.")
    if wanted in names:
        return str(wanted)
    for place, name in enumerate(names):
        if wanted == place or str(wanted).strip().casefold() == name.strip().casefold():
            return name
    raise ValueError(f"It has no sheet {wanted!r}. Pass one of {names}.")
