"""Searches propose subsets and never see data. The driver scores what they propose."""

from texture_gafs.search.base import Search
from texture_gafs.search.cross_generational import CrossGenerational
from texture_gafs.search.driver import Progress, maximise
from texture_gafs.search.genesis import Genesis
from texture_gafs.search.genetic import Genetic
from texture_gafs.search.nsga2 import NSGA2
from texture_gafs.search.result import History, Point, SearchResult
from texture_gafs.search.sequential import Sequential
from texture_gafs.search.simple import Exhaustive, RandomSearch, Ranking
from texture_gafs.search.space import Space

__all__ = [
    "NSGA2",
    "CrossGenerational",
    "Exhaustive",
    "Genesis",
    "Genetic",
    "History",
    "Point",
    "Progress",
    "RandomSearch",
    "Ranking",
    "Search",
    "SearchResult",
    "Sequential",
    "Space",
    "maximise",
]
