"""Each product of a model, with the nodes before and after it that would fuse with it."""

from typing import NamedTuple

from matgate.models.pieces.network import Network, NetworkNode

_MOST_CONSUMERS = 24


class Piece(NamedTuple):
    product: NetworkNode
    nodes: list[NetworkNode]


def grow_pieces(network: Network) -> list[Piece]:
    """In the model's order. No node is in two, so that their times add up."""
    order = {node: number for number, node in enumerate(network.nodes)}
    claimed: set[NetworkNode] = set()
    pieces = []
    for node in network.nodes:
        if node.role == "product" and node not in claimed:
            members = _with_consumers(network, node, claimed)
            claimed.update(members)
            _add_producers(network, members, claimed)
            pieces.append(Piece(node, sorted(members, key=order.__getitem__)))
    return pieces


def _with_consumers(network: Network, product: NetworkNode, claimed: set[NetworkNode]) -> list[NetworkNode]:
    """A value is followed only if all of its users can come along, as those of a GELU's input can."""
    members = [product]
    for member in members:  # It grows on the way.
        for name in member.outputs:
            users = [user for user in network.users[name] if user not in members]
            can_follow = all(user not in claimed and _can_follow(user, members) for user in users)
            if can_follow and len(members) < _MOST_CONSUMERS:
                members += users
    return members


def _can_follow(node: NetworkNode, members: list[NetworkNode]) -> bool:
    """A product, a softmax and another product are attention."""
    roles = [member.role for member in members if member.role != "fusible"]
    if node.role == "softmax":
        return roles == ["product"]
    if node.role == "product":
        return roles == ["product", "softmax"]
    return node.role == "fusible"


def _add_producers(network: Network, members: list[NetworkNode], claimed: set[NetworkNode]) -> None:
    for member in members:  # It grows on the way.
        for producer in filter(None, map(network.producers.get, member.inputs)):
            users = (user for name in producer.outputs for user in network.users[name])
            if producer.role == "fusible" and producer not in claimed and set(users) <= set(members):
                members.append(producer)
                claimed.add(producer)
