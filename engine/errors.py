"""The errors that users are meant to read."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from difflib import get_close_matches

#: What a plug-in may raise without ending the run. A call of sys.exit() is among them, and Ctrl-C is not.
PLUG_IN_FAULTS = (Exception, SystemExit)


class InputError(ValueError):
    """A file, a setting or a plug-in is wrong. The message names it and gives the remedy."""


class ModelError(RuntimeError):
    """A fit, a forecast or a solve did not succeed. The engine records it and goes on."""


def unknown(what: str, word: str, choices: Iterable[str]) -> InputError:
    """The error for a name that is not among `choices`, with the nearest one suggested."""
    names = sorted(choices)
    folded = {name.lower(): name for name in names}
    nearest = get_close_matches(word.lower(), folded, n=1, cutoff=0.55)
    hint = f" Did you mean '{folded[nearest[0]]}'?" if nearest else ""
    return InputError(f"Unknown {what} '{word}'.{hint} Choices: {', '.join(names) or 'none'}.")


def some(names: Iterable[object], most: int = 8) -> str:
    """The first few names, and how many more there are."""
    texts = [str(name) for name in names]
    return ", ".join(texts[:most]) + (f" and {len(texts) - most} more" if len(texts) > most else "")


@contextmanager
def setting_up(name: str = "The plug-in") -> Iterator[None]:
    """A plug-in that fails before its first origin is bad input, since nothing can be run without it."""
    try:
        yield
    except InputError:
        raise
    except PLUG_IN_FAULTS as error:
        raise InputError(f"{name} cannot be copied and started: {type(error).__name__}: {error}") from error
