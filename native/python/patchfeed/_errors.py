"""The exceptions. The compiled part raises them by these names."""

from collections.abc import Mapping


class Error(Exception):
    """Any failure of patchfeed's."""


class OptionError(Error, ValueError):
    """An option, a recipe, a saved position or a mix of them cannot work."""


class InputError(Error, OSError):
    """A file, folder or model that the whole job needs cannot be used."""


class Failure(Error):
    """One item did not load. It reads `key: stage: message`."""

    # A DataLoader makes its workers' exceptions again from their text alone.
    key: str = ""
    """The item, as its source spells it."""
    stage: str = ""
    """Where it happened: read, limits, decode, resize, timeout or worker."""
    kind: str = "other"
    """What happened, such as not_found or damaged."""
    message: str = ""
    """What was found, and what to do about it."""


def failure(parts: Mapping[str, str]) -> Failure:
    made = Failure("{key}: {stage}: {message}".format_map(parts))
    vars(made).update(parts)
    return made
