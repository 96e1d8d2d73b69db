"""The sample graph: invented families in real cities, with exceptions and missing facts."""

from collections.abc import Iterator, Sequence
from itertools import permutations, product
from random import Random
from typing import NamedTuple, TypeVar

Fact = tuple[str, str, str]
T = TypeVar("T")

FAMILIES = 110
MISSING = 0.06
MISSING_MORE_OFTEN = {"Sibling": 0.13, "MarriedTo": 0.13, "LivesIn": 0.15}

COUNTRIES = {
    "France": ("French", ["Paris", "Lyon", "Marseille", "Lille"]),
    "Germany": ("German", ["Berlin", "Hamburg", "Munich", "Cologne"]),
    "Austria": ("German", ["Vienna", "Graz", "Linz"]),
    "Spain": ("Spanish", ["Madrid", "Seville", "Valencia"]),
    "Mexico": ("Spanish", ["Guadalajara", "Monterrey", "Puebla"]),
    "Brazil": ("Portuguese", ["São Paulo", "Recife", "Salvador"]),
    "Portugal": ("Portuguese", ["Lisbon", "Porto", "Braga"]),
    "Italy": ("Italian", ["Rome", "Milan", "Naples"]),
    "Japan": ("Japanese", ["Tokyo", "Osaka", "Kyoto"]),
    "Kenya": ("Swahili", ["Nairobi", "Mombasa", "Kisumu"]),
}
COUNTRY_OF = {city: country for country, (_, cities) in COUNTRIES.items() for city in cities}
CITIES = list(COUNTRY_OF)
LANGUAGES = sorted({language for language, _ in COUNTRIES.values()})
TRADES = ["Mills", "Labs", "Freight", "Press", "Foods", "Optics"]
FIRST_NAMES = [
    *("Amir", "Bea", "Caio", "Dara", "Emil", "Fay", "Gus", "Hana", "Ines", "Jun", "Kofi", "Lena"),
    *("Mika", "Noor", "Otto", "Pia", "Rui", "Sana", "Theo", "Uma", "Vera", "Wim", "Yara", "Zoë"),
]
STEMS = ["Ash", "Bel", "Cor", "Dun", "Elm", "Fen", "Gar", "Hol", "Kel", "Lor", "Mar", "Nor", "Os"]
ENDINGS = ["ato", "berg", "court", "dale", "eira", "ford", "ini", "mont", "ova", "wick"]

ADA = [  # her nationality is left for the rules to find
    ("Ada", "BornInCity", "Paris"),
    ("Ada", "LivesIn", "Paris"),
    ("Ada", "WorksAt", "Paris Labs"),
    ("Ada", "SpeaksLanguage", "French"),
]


class Person(NamedTuple):
    name: str
    birthplace: str
    home: str


class StableRandom(Random):
    """Uses `random()` alone, the one method whose sequence Python keeps between versions."""

    def chance(self, probability: float) -> bool:
        return self.random() < probability

    def pick(self, choices: Sequence[T]) -> T:
        return choices[int(self.random() * len(choices))]

    def mostly(self, usual: T, probability: float, others: Sequence[T]) -> T:
        return usual if self.chance(probability) else self.pick(others)

    def shuffled(self, items: Sequence[T]) -> list[T]:
        return sorted(items, key=lambda _: self.random())


def sample_facts(seed: int = 0) -> list[Fact]:
    rng = StableRandom(seed)
    employers = {city: [f"{city} {t}" for t in rng.shuffled(TRADES)[:2]] for city in CITIES}
    employers["Paris"] = ["Paris Labs", "Paris Press"]
    places = [
        *((city, "CityOfCountry", country) for city, country in COUNTRY_OF.items()),
        *((country, "OfficialLanguage", language) for country, (language, _) in COUNTRIES.items()),
        *((firm, "LocatedIn", city) for city, firms in employers.items() for firm in firms),
    ]
    surnames = rng.shuffled([stem + ending for stem, ending in product(STEMS, ENDINGS)])
    people = [fact for name in surnames[:FAMILIES] for fact in _family(name, employers, rng)]
    recorded = [fact for fact in people if not rng.chance(MISSING_MORE_OFTEN.get(fact[1], MISSING))]
    return sorted({*places, *ADA, *recorded})


def _family(surname: str, employers: dict[str, list[str]], rng: StableRandom) -> Iterator[Fact]:
    home = rng.pick(CITIES)
    names = [f"{first} {surname}" for first in rng.shuffled(FIRST_NAMES)]
    parents = [Person(names.pop(), _near(home, 0.3, rng), home) for _ in range(2)]
    children = [
        Person(names.pop(), _near(home, 0.6, rng), _near(home, 0.3, rng))
        for _ in range(rng.pick([1, 2, 2, 3, 3, 4]))
    ]
    yield from ((a.name, "MarriedTo", b.name) for a, b in permutations(parents))
    yield from ((a.name, "Sibling", b.name) for a, b in permutations(children, 2))
    for parent, child in product(parents, children):
        if rng.chance(0.85):  # the rest are stepchildren
            yield parent.name, "HasChild", child.name
    for person in parents + children:
        yield from _life(person, rng)
        if rng.chance(0.75):  # some parents commute
            workplace = _near(person.home, 0.92 if person in parents else 1, rng)
            yield person.name, "WorksAt", rng.pick(employers[workplace])


def _life(person: Person, rng: StableRandom) -> Iterator[Fact]:
    # Some who moved abroad have taken the nationality of their new home.
    nationality = COUNTRY_OF[person.home if rng.chance(0.12) else person.birthplace]
    yield person.name, "BornInCity", person.birthplace
    yield person.name, "LivesIn", person.home
    yield person.name, "Nationality", nationality
    yield person.name, "SpeaksLanguage", rng.mostly(COUNTRIES[nationality][0], 0.9, LANGUAGES)
    if rng.chance(0.3):
        yield person.name, "SpeaksLanguage", COUNTRIES[COUNTRY_OF[person.home]][0]
    if rng.chance(0.2):
        yield person.name, "SpeaksLanguage", "English"


def _near(city: str, same: float, rng: StableRandom) -> str:
    """The city itself with the probability `same`, else one in its country or anywhere."""
    return rng.mostly(city, same, COUNTRIES[COUNTRY_OF[city]][1] if rng.chance(0.5) else CITIES)
