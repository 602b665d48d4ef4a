"""Names, counts and shares, as they stand in a sentence. `Backticks` mark a name."""

from collections.abc import Sequence

_MOST_DECIMALS = 6


def joined(parts: Sequence[str]) -> str:
    """Some phrases as one.

    >>> joined(["a"]), joined(["a", "b"]), joined(["a", "b", "c"])
    ('a', 'a and b', 'a, b and c')
    """
    return " and ".join(filter(None, [", ".join(parts[:-1]), *parts[-1:]]))


def listing(names: Sequence[str], most: int = 5) -> str:
    """The first of some names.

    >>> listing(["a", "b", "c", "d"], most=2)
    '`a`, `b` and 2 more'
    """
    more = [f"{len(names) - most} more"] if len(names) > most else []
    return joined([*(f"`{name}`" for name in names[:most]), *more])


def counted(count: int, noun: str) -> str:
    """A count with its noun.

    >>> counted(1, "request"), counted(1200, "request"), counted(2, "person")
    ('1 request', '1,200 requests', '2 people')
    """
    plural = "people" if noun == "person" else f"{noun}s"
    return f"{count:,} {noun if count == 1 else plural}"


def told_apart(values: Sequence[float], decimals: int, kind: str, top: float = 1) -> list[str]:
    """Numbers in the format `kind`, with more decimals if two that differ would look alike.

    Nor does one look like 0 or like `top`, unless it is.

    >>> told_apart([0.3916, 0.25], 0, "%"), told_apart([0.391, 0.394], 0, "%")
    (['39%', '25%'], ['39.1%', '39.4%'])
    >>> told_apart([0.004], 0, "%"), told_apart([4.96, 3.0], 1, "f", top=5)
    (['0.4%'], ['4.96', '3.00'])
    """
    distinct = {round(value, 12) for value in (*values, 0, top)}
    enough = (
        places
        for places in range(decimals, _MOST_DECIMALS)
        if len({f"{value:.{places}{kind}}" for value in distinct}) == len(distinct)
    )
    places = next(enough, _MOST_DECIMALS)
    return [f"{value:.{places}{kind}}" for value in values]


def percent(share: float) -> str:
    """A share, which is 0% or 100% only if it is just that."""
    return told_apart([share], 0, "%")[0]
