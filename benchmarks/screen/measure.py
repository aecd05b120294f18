"""Measure what the screen finds, and how often it cries wolf.

python measure.py pairs OLD NEW    # two folders of cubins with the same names, or two runs
python measure.py mutants FOLDER   # each cubin against copies with one instruction changed
python measure.py faults RUN       # the catalogue's wrong values, against a release without them
"""

import random
import sys
import time
import traceback
from collections import Counter, defaultdict
from concurrent.futures import ProcessPoolExecutor, as_completed
from pathlib import Path

from conformance import emulator, screen
from conformance.binaries.cubin import Cubin
from conformance.emulator.image import load
from conformance.model.errors import Unsupported
from conformance.model.result import Outcome
from conformance.model.screening import Answer, Values
from conformance.runs import run_folder
from conformance.screen.builds import KernelCode

BATCH = 8
MUTANTS_OF_A_KERNEL = 4
# The byte of an instruction that holds its first source register, and its second or an immediate.
SOURCES = (3, 4)
ARITHMETIC = ("IADD3", "IMAD", "LOP3", "SHF", "LEA", "SEL", "ISETP", "FADD", "FMUL", "FFMA", "DFMA")


def cubins(folder):
    if not (folder / "results.jsonl").exists():
        return {str(p.relative_to(folder)): p.read_bytes() for p in sorted(folder.rglob("*.cubin"))}
    run = run_folder.read(folder)
    return {(one.case, one.arch): code for one in run.results() if (code := last_cubin(run, one))}


def last_cubin(run, result):
    names = [step.artifacts["cubin"] for step in result.steps if "cubin" in step.artifacts]
    return run.intact_artifact(names[-1]) if names else None


def shared_kernels(old, new):
    return sorted(set(Cubin(old).kernels) & set(Cubin(new).kernels))


def pairs(old_folder, new_folder):
    old, new = cubins(old_folder), cubins(new_folder)
    for name in sorted(old.keys() & new.keys()):
        for kernel in shared_kernels(old[name], new[name]):
            yield f"{name} {kernel[:50]}", old[name], new[name], kernel


def mutants(folder):
    found = cubins(folder)
    emulator.prepare(found.values())
    for name, code in found.items():
        chance, image = random.Random(str(name)), load(code)
        for kernel in image.module.kernels:
            own, start = image.functions[kernel], code.index(image.module.code[kernel])
            listed = KernelCode(image, kernel).instructions.items()
            places = [
                (pc, one) for pc, one in listed if pc in own and one and one.opcode in ARITHMETIC
            ]
            for pc, one in chance.sample(places, min(len(places), MUTANTS_OF_A_KERNEL)):
                # RZ and constant operands have no neighbour that is sure to be a valid operand.
                at = start + pc - own.start + chance.choice(SOURCES)
                if code[at] != 0xFF and "c[" not in one.text:
                    mutant = code[:at] + bytes([code[at] ^ 2]) + code[at + 1 :]
                    yield f"{name} {one.text}", code, mutant, kernel


def faults(folder):
    run, by_case = run_folder.read(folder), defaultdict(list)
    for result in run.results():
        by_case[result.case, result.arch].append(result)
    for results in by_case.values():
        good = [one for one in results if one.outcome == Outcome.PASS and one.launched]
        wrong = {
            one.fault: one
            for one in results
            if one.fault and any(failure.check == "values" for failure in one.failures)
        }
        for fault, bad in wrong.items() if good else ():
            nearest = min(good, key=lambda one: abs(results.index(one) - results.index(bad)))
            old, new = last_cubin(run, nearest), last_cubin(run, bad)
            yield from ((fault, old, new, kernel) for kernel in shared_kernels(old, new))


def answers(batch):
    emulator.prepare(code for _, old, new, _ in batch for code in (old, new))
    found = []
    for name, old, new, kernel in batch:
        start = time.process_time()
        try:
            answer = screen.compare(old, new, kernel)
        except Exception:  # one such kernel must not cost the figures of all the others
            answer = Answer(values=Values.UNCHECKED, reason=f"BUG {traceback.format_exc()[-400:]}")
        found.append((name, answer, time.process_time() - start))
    return found


def holds_only_known_instructions(code, kernel):
    try:
        for one in KernelCode(load(code), kernel).instructions.values():
            if not one:
                return False
            emulator.isa.meaning_of(one)
    except Unsupported:
        return False
    return True


def main(what, *folders):
    jobs = list({"pairs": pairs, "mutants": mutants, "faults": faults}[what](*map(Path, folders)))
    found = []
    with ProcessPoolExecutor() as pool:
        batches = [jobs[at : at + BATCH] for at in range(0, len(jobs), BATCH)]
        for done in as_completed([pool.submit(answers, batch) for batch in batches]):
            for name, answer, seconds in done.result():
                found.append((name, answer, seconds))
                detail = answer.witness.difference if answer.witness else answer.reason
                print(f"{answer.values} {answer.covered:.0%} {seconds:.1f} s: {name} {detail}")
    changed = [one for one in found if one[1].values != "identical"]
    print(dict(Counter(str(answer.values) for _, answer, _ in found)))
    shares = sorted(answer.covered for _, answer, _ in changed)
    seconds = sum(one[2] for one in changed) / len(changed)
    print(f"of each changed kernel: median share {shares[len(shares) // 2]:.0%}, {seconds:.2f} s")
    if what == "faults":
        seen = {name for name, answer, _ in found if answer.witness}
        print(f"{len(seen)} of {len({name for name, _, _ in found})} faults found")
    if what == "pairs":
        emulator.prepare(new for _, _, new, _ in jobs)
        known = sum(holds_only_known_instructions(new, kernel) for _, _, new, kernel in jobs)
        print(f"{known} of {len(jobs)} kernels hold no instruction that the emulator lacks")


if __name__ == "__main__":
    main(*sys.argv[1:])
