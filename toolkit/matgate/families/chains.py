"""A chain of links, such as `transpose.slice2`: its axis, and its steps in a graph."""

import random
import re
from collections.abc import Iterator
from functools import lru_cache, partial
from typing import NamedTuple

from matgate.errors import choose
from matgate.families.axis import Axis
from matgate.families.case import Case
from matgate.families.links import LINKS, Kind, Site
from matgate.graphs.building import GraphBuilder, require
from matgate.graphs.elements import Element
from matgate.graphs.tensor import Tensor

NO_CHAIN = "none"
CHAIN_AXES = ("left", "right", "after")
_MOST_LINKS = 8


class PlacedLink(NamedTuple):
    name: str
    place: int | None

    def __str__(self) -> str:
        return self.name if self.place == LINKS[self.name].place else f"{self.name}{self.place}"


Chain = tuple[PlacedLink, ...]


@lru_cache(maxsize=4096)
def parse_chain(text: str) -> Chain:
    if text.lower() == NO_CHAIN:
        return ()
    words = re.split(r"\s*[.+]\s*", text.lower())
    if len(words) > _MOST_LINKS:
        raise ValueError(f"{text!r} has more than {_MOST_LINKS} steps")
    return tuple(map(_parse_link, words))


def _parse_link(word: str) -> PlacedLink:
    has_number = word.endswith(tuple("123456789"))
    name = choose("step", LINKS, word[:-1] if has_number else word)
    if has_number and not LINKS[name].has_place:
        raise ValueError(f"the step {name} takes no number of a dimension")
    return PlacedLink(name, int(word[-1]) if has_number else LINKS[name].place)


def _spelt(chain: Chain) -> str:
    return ".".join(map(str, chain)) or NO_CHAIN


def link_names(text: str) -> set[str]:
    return {link.name for link in parse_chain(text)}


def steps_of(case: Case) -> set[str]:
    return {name for axis in CHAIN_AXES for name in link_names(case.axes.get(axis, NO_CHAIN))}


def chain_axis(name: str, where: str, lengths: tuple[int, ...]) -> Axis:
    """`lengths` are the weights, for exploring, of chains of no link, of one, and so on."""
    return Axis(
        parse=lambda text: _spelt(parse_chain(text)),
        help=f"Steps {where}, joined by dots: {', '.join(LINKS)}" if name == "after" else f"Steps {where}",
        default=NO_CHAIN,
        draw=partial(_draw_chain, lengths),
        simplifiers=(partial(_shorter_chains, name),),
        includes=lambda shrunk, other: link_names(shrunk) <= link_names(other),
    )


def _draw_chain(lengths: tuple[int, ...], chance: random.Random) -> str:
    [length] = chance.choices(range(len(lengths)), lengths)
    names = chance.choices(list(LINKS), [link.weight for link in LINKS.values()], k=length)
    numbers = [chance.choice(("", "", "1", "2", "2", "3")) if LINKS[name].has_place else "" for name in names]
    return ".".join(map(str.__add__, names, numbers)) or NO_CHAIN


def _shorter_chains(axis: str, case: Case) -> Iterator[str]:
    chain = parse_chain(case[axis])
    yield NO_CHAIN
    for index in range(len(chain)):
        yield _spelt(chain[:index] + chain[index + 1 :])


def add_operand(builder: GraphBuilder, name: str, kind: Kind, chain: str, is_baked: bool) -> Tensor:
    """An input of this name, and the chain that makes the operand of it."""
    sites: list[Site] = []
    for link in reversed(parse_chain(chain)):
        source = LINKS[link.name].source
        require(source, f"{link.name} can only follow a result")
        assert source
        sites.insert(0, Site(builder, link.name, link.place, kind, kind.element, is_baked))
        kind = source(sites[0], kind)
    tensor = builder.input(name, kind.element, kind.dims, is_baked)
    for site in sites:
        assert site.wanted
        tensor = builder.relabelled(_add_link(site, tensor), site.wanted.dims)
    return tensor


def add_consumers(builder: GraphBuilder, tensor: Tensor, chain: str, narrow: Element, bakes: bool) -> Tensor:
    for link in parse_chain(chain):
        tensor = _add_link(Site(builder, link.name, link.place, None, narrow, bakes), tensor)
    return tensor


def _add_link(site: Site, source: Tensor) -> Tensor:
    link, element = LINKS[site.name], source.element
    require(element.has_arithmetic, f"{site.name} cannot take {element.name}")
    require(not (link.needs_floats and element.is_integer), f"{site.name} needs floats")
    return link.add(site, source)
