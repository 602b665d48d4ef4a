"""The interface of a reranker, which reorders the top of another system's list by its texts."""

from abc import ABC, abstractmethod
from typing import ClassVar

from numpy.typing import ArrayLike

from ltr.core.ranges import Space


class Reranker(ABC):
    """Reorders the first few venues of another system, from their texts and the request's.

    Give a subclass a `name` and a `score`, and it is a system. A cross-encoder or a language model
    fits here: `score` is called once for each request, and never sees a judgment. Its attributes
    are its settings, and `space` says which values `--tune` may try.

    Examples
    --------
    >>> class SharedWords(Reranker):
    ...     name, base, top = "shared-words", "linear", 10
    ...
    ...     def score(self, request, venues):
    ...         return [len(set(request.split()) & set(venue.split())) for venue in venues]
    >>> SharedWords().score("Request: cheap sushi", ["A bank", "Fresh sushi daily"])
    [0, 1]
    """

    name: ClassVar[str]
    space: ClassVar[Space] = {}
    base: str = "ensemble"
    """The system whose lists it reorders."""
    top: int = 20
    """How many venues it gets. The others follow in their old order."""

    @abstractmethod
    def score(self, request: str, venues: list[str]) -> ArrayLike:
        """A number for each venue, with the better higher. They come, and tie, in the old order."""
