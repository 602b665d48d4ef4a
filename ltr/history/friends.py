"""Where a person's friends have been. A friendship holds both ways."""

import numpy as np
import pandas as pd
from scipy import sparse

from ltr.components.world import World
from ltr.history.collaborative import VisitMatrix
from ltr.history.histories import lacks_visits


def lacks_friends(world: World) -> str | None:
    """For the `lacks` of a component that needs friends and their visits."""
    return "friends" if world.dataset.friends is None else lacks_visits(world)


class Friendships:
    """Who is whose friend, as a sparse matrix."""

    def __init__(self, world: World) -> None:
        assert world.dataset.friends is not None
        friends = world.dataset.friends
        pairs = friends[friends["user_id"] != friends["friend_id"]]
        codes, self._people = pd.factorize(pd.concat([pairs["user_id"], pairs["friend_id"]]))
        entries = np.ones(len(codes)), (codes, np.roll(codes, len(pairs)))
        # The last row is empty, for a person with no friends.
        self._links = sparse.csr_array(entries, (len(self._people) + 1, len(self._people))).sign()

    def of(self, users: pd.Index, matrix: VisitMatrix) -> sparse.csr_array:
        """People × the matrix's people: 1 for a friend."""
        links = self._links[self._people.get_indexer(users)].tocoo()
        friend = matrix.people.get_indexer(self._people[links.col])
        entries = links.data[friend >= 0], (links.row[friend >= 0], friend[friend >= 0])
        return sparse.csr_array(entries, (len(users), len(matrix.people)))
