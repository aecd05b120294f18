"""Which attempts count against a release. A library may ship a file for each GPU or CUDA major."""

from collections import defaultdict
from collections.abc import Sequence

from conformance.diagnosis.support.attempts import ANY_ARCH, FileLink, Standing
from conformance.diagnosis.support.pieces import Shipment
from conformance.model.versions import numbers


def for_their_major(made: Sequence[FileLink], library: Shipment) -> list[FileLink]:
    """A file under `cu12` need not suit CUDA 13, if there are others under `cu13`."""
    majors = {file: library.majors_named(file) for file in {one.file for one in made}}
    catered_for = set().union(*majors.values())

    def counts(attempt: FileLink) -> bool:
        own, major = majors[attempt.file], numbers(attempt.release)[0]
        return not own or major in own or major not in catered_for

    return list(filter(counts, made))


def without_dropped(made: Sequence[FileLink], library: Shipment) -> list[FileLink]:
    """A release need not serve an architecture that it dropped, if it takes that code for another.

    That is the same file, or one that defines some of the same symbols.
    """
    contents = {piece.name: {piece.name, *piece.defined} for piece in library.pieces}
    taken: dict[str, set[str]] = defaultdict(set)
    for one in made:
        if one.state == Standing.LINKS and one.arch != ANY_ARCH:
            taken[one.release] |= contents[one.file]
    return [
        one
        for one in made
        if one.state != Standing.DROPPED or taken[one.release].isdisjoint(contents[one.file])
    ]
