"""Two builds differ on a witness. Further builds say which of them is wrong, and by what fault."""

from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import NamedTuple

from conformance.binaries import cubin
from conformance.cases import faults
from conformance.engine.builds import Build, Builds
from conformance.engine.kernel_names import counterparts
from conformance.engine.questions import Question
from conformance.model.errors import Unsupported
from conformance.model.result import NEW, OLD, Opinion, Screened
from conformance.model.screening import Values
from conformance.model.versions import numbers

_INSTRUCTION_BYTES = 16


class Vote(NamedTuple):
    build: Build
    kernel: str
    """The kernel's symbol in this build."""
    side: str


def ask(builds: Iterable[Build | None], found: Screened) -> list[Vote]:
    """The votes of those builds that exist, and that give one side's values on the witness."""
    from conformance import screen

    assert found.answer.witness
    votes = []
    for build in filter(None, builds):
        kernel = counterparts(cubin.read(build.cubin).kernels, [found.kernel]).get(found.kernel)
        if kernel and (side := screen.sides_with(build.cubin, found.answer.witness, kernel)):
            votes.append(Vote(build, kernel, side))
    return votes


def of_an_upgrade(found: Screened, question: Question, old: Builds, new: Builds) -> Screened:
    """A release is wrong if its unoptimised builds, or the releases around it, differ from it.

    To blame only the old side makes an upgrade safe, so that takes the most evidence.
    """
    own_old, own_new = (ask([one.unoptimised, one.for_debugging], found) for one in (old, new))
    against_old, against_new = _any(own_old, NEW), _any(own_new, OLD)
    others: list[Vote] = []
    if old.release != new.release and (against_old or not against_new):
        ends = filter(None, [old.by_oldest_release, old.by_newest_release])
        others = ask((build for build in ends if build.label != new.release), found)
    is_forwards = numbers(old.release) < numbers(new.release)
    before_old = [
        one for one in others if (numbers(one.build.label) < numbers(old.release)) == is_forwards
    ]

    # Either unoptimised build can share a fault, so the one with the fewest passes decides.
    old_alone_differs = _any(own_old[-1:], NEW)
    came_and_went = _any(before_old, NEW) and (against_old or not _any(others, OLD))
    wrong = ""
    if (old_alone_differs or came_and_went) and not against_new:
        trusted = (vote for vote in [*own_old, *before_old] if vote.side == NEW)
        wrong = OLD if any(_agrees_throughout(vote, question) for vote in trusted) else ""
    elif not against_old and (against_new or (others and not _any(others, NEW))):
        wrong = NEW

    found = with_votes(found, [*own_old, *own_new, *others], wrong)
    suspect, sound = (old, new) if wrong == OLD else (new, old)
    code = (question.old, question.old_kernel) if wrong == OLD else (question.new, question.kernel)
    right = [
        sound.cell.target.versions,
        *(v.build.versions for v in others if v.side != (wrong or NEW)),
    ]
    return replace(found, faults=faults_in(*code, suspect.cell.target.versions, right))


def on_overflow(found: Screened, question: Question, new: Builds) -> tuple[Screened, Question]:
    """Hold the new build to its own unoptimised assembly, where only overflow tells two apart.

    C++ may leave overflow undefined, but PTX does not. Also gives the question that the answer
    is to: after a difference, that assembly is its old side.
    """
    plain = new.unoptimised
    if not (plain and new.keeps_its_ptx and found.kernel in cubin.read(plain.cubin).kernels):
        return found, question
    own = replace(question, old=plain.cubin, old_kernel=found.kernel, same_ptx=True)
    if not (answer := own.answer()).witness:
        return found, question
    names = faults_in(question.new, question.kernel, plain.versions)
    answer = replace(answer, reason=f"it differs from its own build with {plain.label}")
    return replace(found, answer=answer, wrong=NEW, faults=names), own


def with_votes(found: Screened, votes: Sequence[Vote], wrong: str) -> Screened:
    opinions = tuple(Opinion(vote.build.label, vote.side) for vote in votes)
    return replace(found, opinions=opinions, wrong=wrong)


def faults_in(
    data: bytes, kernel: str, wrong: Mapping[str, str], right: Sequence[Mapping[str, str]] = ()
) -> tuple[str, ...]:
    """The names of the known faults that fit a wrong kernel's code, and who gets it right."""
    from conformance.emulator import disassembly

    module = cubin.read(data)
    called = (code for name, code in module.code.items() if name not in module.kernels)
    code = b"".join([module.code.get(kernel, b""), *called])
    words = [code[at : at + _INSTRUCTION_BYTES] for at in range(0, len(code), _INSTRUCTION_BYTES)]
    with suppress(Unsupported):
        texts = disassembly.texts(module.arch, words)
        listing = [texts.get(disassembly.meaning(word), "") for word in words]
        # A release that has a fault need not show it in this kernel, so it only breaks a tie.
        fitting = (faults.fitting(listing, wrong, some, module.arch) for some in (right, ()))
        return tuple(one.name for one in next(filter(None, fitting), []))
    return ()


def fit_in_words(names: Iterable[str], versions: Mapping[str, str]) -> str:
    """Names every fault that fits, since the cure for one need not cure another."""
    fitting = filter(None, (faults.named(name, versions) for name in names))
    told = [f"the known fault {one.name}: {one.reason_and_cure}" for one in fitting]
    return f"this fits {' Or it is '.join(told)}" if told else ""


def _any(votes: Sequence[Vote], side: str) -> bool:
    return any(vote.side == side for vote in votes)


def _agrees_throughout(vote: Vote, question: Question) -> bool:
    """One cured input must not hide another on which the new build is wrong."""
    answer = replace(
        question, old=vote.build.cubin, old_kernel=vote.kernel, same_ptx=False
    ).answer()
    return answer.values in (Values.IDENTICAL, Values.SAME, Values.ROUNDING)
