"""Our candidate generators. A new one is a file beside this, and a line here."""

from ltr.candidates.bm25 import Bm25Generator
from ltr.candidates.categories import CategoryGenerator
from ltr.candidates.friends import FriendsGenerator
from ltr.candidates.generator import CandidateGenerator
from ltr.candidates.graph_filter import GraphFilterGenerator
from ltr.candidates.meaning import MeaningGenerator
from ltr.candidates.nearest import NearestGenerator
from ltr.candidates.neighbourhood import NeighbourhoodGenerator
from ltr.candidates.next import NextGenerator
from ltr.candidates.own import OwnGenerator
from ltr.candidates.popular import PopularGenerator
from ltr.candidates.similar_people import SimilarPeopleGenerator

GENERATORS: tuple[type[CandidateGenerator], ...] = (
    CategoryGenerator,
    NearestGenerator,
    MeaningGenerator,
    Bm25Generator,
    OwnGenerator,
    NextGenerator,
    PopularGenerator,
    NeighbourhoodGenerator,
    SimilarPeopleGenerator,
    GraphFilterGenerator,
    FriendsGenerator,
)
