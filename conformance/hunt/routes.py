"""The ways from a program's sources to one cubin. None of them may change what it computes."""

import itertools
import random
from collections.abc import Iterable, Iterator, Mapping, Sequence, Set
from dataclasses import dataclass, field, replace
from enum import StrEnum
from typing import Any

from conformance.cases import dsl
from conformance.hunt.language.tree import MOST_MODULES
from conformance.model.case import Step
from conformance.model.inputs import Compiled, StepInput
from conformance.model.kinds import Kind

ROUTE_FEATURES = {
    "lto": "link-time optimisation",
    "cubins": "modules that the compiler assembles",
    "mixed": "LTO-IR beside PTX and cubins",
    "staged": "chains of incremental links",
    "fatbins": "modules inside fatbins",
    "archives": "modules inside archives",
    "options": "compiler and linker options",
    "as-ptx": "programs that are written as PTX, with no compiler",
    "as-nvvm": "programs that are written as NVVM IR",
    "as-cuda": "programs that are written as CUDA C++",
}
_NVCC_CODES = {Kind.PTX: "compute", Kind.CUBIN: "sm", Kind.LTOIR: "lto"}


class Language(StrEnum):
    CUDA = "as-cuda"
    PTX = "as-ptx"
    NVVM = "as-nvvm"


@dataclass(frozen=True)
class RouteSetting:
    options: Mapping[str, Any] = field(default_factory=dict)
    flags: tuple[str, ...] = ()
    """The flags that NVRTC gets."""
    lto: bool | None = None
    """Whether it is only for links with LTO, or only for those without."""
    since: str = ""
    """The first nvJitLink that takes this value, if that came later than the option."""


SETTINGS = {
    **{
        f"ptxas-O{n}": RouteSetting({"ptxas_options": [f"-O{n}"]}, (f"--ptxas-options=-O{n}",))
        for n in range(3)
    },
    **{
        f"Ofc-{level}": RouteSetting({"fast_compile": level}, lto=True, since=since)
        for level, since in (("min", "12.9"), ("mid", "12.9"), ("max", ""))
    },
    "debug": RouteSetting({"debug": True}, ("-G",), lto=False),
    "lineinfo": RouteSetting({"lineinfo": True}, ("-lineinfo",)),
    "few-registers": RouteSetting({"max_registers": 32}, ("--maxrregcount=32",)),
    "vectorise": RouteSetting(flags=("--extra-device-vectorization",), lto=False),
    "split-compile": RouteSetting({"split_compile": 2}, lto=True),
    "split-compile-extended": RouteSetting({"split_compile_extended": 2}, lto=True),
    "jump-tables": RouteSetting({"jump_table_density": 1}, lto=True),
    "kernels-used": RouteSetting({"kernels_used": ["entry"], "optimize_unused_variables": True}),
    "nvvm-latest": RouteSetting({"nvvm_latest": True}, lto=True),
}


@dataclass(frozen=True)
class Route:
    forms: tuple[Kind, ...]
    """What each module is compiled to."""
    order: tuple[int, ...] = tuple(range(MOST_MODULES))
    fatbins: frozenset[int] = frozenset()
    archived: frozenset[int] = frozenset()
    cuts: frozenset[int] = frozenset()
    """The modules after which an incremental link is made of all so far."""
    carried: Kind = Kind.CUBIN
    """What each incremental link hands to the next."""
    settings: tuple[str, ...] = ()
    language: Language = Language.CUDA

    @classmethod
    def plain(cls, form: Kind, language: Language = Language.CUDA) -> "Route":
        return cls((form,) * MOST_MODULES, language=language)

    def among(self, present_modules: Iterable[int]) -> "Route":
        """Fit this route to a program that has only these modules."""
        modules = frozenset(present_modules)
        archived = self.archived & modules
        # Whether an archive serves a module that comes after it is unspecified.
        present = sorted((one for one in self.order if one in modules), key=archived.__contains__)
        absent = [module for module in range(MOST_MODULES) if module not in modules]
        forms = (self.forms[n if n in modules else 0] for n in range(MOST_MODULES))
        cuts = self.cuts & set(present[:-1]) - archived
        return replace(
            self,
            forms=tuple(forms),
            order=(*present, *absent),
            fatbins=self.fatbins & modules,
            archived=archived,
            cuts=cuts,
            carried=self.carried if cuts else Kind.CUBIN,
        )

    @property
    def uses_lto(self) -> bool:
        return Kind.LTOIR in self.forms

    @property
    def traits(self) -> list[str]:
        forms = set(self.forms)
        has = {
            "lto": self.uses_lto,
            "mixed": self.uses_lto and len(forms) > 1,
            "cubins": Kind.CUBIN in forms,
            "staged": self.cuts,
            "fatbins": self.fatbins,
            "archives": self.archived,
            str(self.language): self.language != Language.CUDA,
        }
        return [*(trait for trait, holds in has.items() if holds), *self.settings]

    def steps(self, sources: Mapping[int, str], flags: tuple[str, ...]) -> list[Step]:
        """The last one gives the cubin. A chain follows the one link that it must agree with."""
        options: dict[str, Any] = {}
        for name in self.settings:
            options |= SETTINGS[name].options
            flags += SETTINGS[name].flags
        inputs = {n: self._input(n, sources[n], flags) for n in self.order if n in sources}
        if members := [inputs.pop(n) for n in self.order if n in self.archived]:
            inputs[min(self.archived)] = dsl.archive(*members)

        def link(*given: StepInput, **more: Any) -> Step:
            has_ltoir = any(one.kind == Kind.LTOIR or one in optimised for one in given)
            return dsl.link(*given, lto=has_ltoir or None, **options, **more)

        optimised = [one for n, one in inputs.items() if self.forms[n] == Kind.LTOIR]
        steps = [link(*inputs.values())]
        gathered: list[StepInput] = []
        for module, one in inputs.items() if self.cuts else ():
            gathered.append(one)
            if module in self.cuts:
                steps.append(link(*gathered, incremental=True, output=self.carried))
                gathered = [dsl.earlier(len(steps) - 1, self.carried)]
        return [*steps, link(*gathered)] if self.cuts else steps

    def _input(self, module: int, text: str, flags: tuple[str, ...]) -> StepInput:
        form, source = self.forms[module], dsl.cpp(f"module{module}", text)
        if self.language == Language.PTX:
            return dsl.raw(f"module{module}.ptx", text, Kind.PTX)
        if self.language == Language.NVVM:
            unoptimised = ["-opt=0"] * ("debug" in self.settings)
            return dsl.compiled(form, dsl.source(f"module{module}.ll", text), *unoptimised)
        if module in self.archived:  # a linker takes only host objects from an archive
            code = {"code": _NVCC_CODES[form]}
            recipe = Compiled("nvcc", (source,), Kind.OBJECT, flags[:1], extras=code)
            return StepInput(name=f"module{module}.o", recipe=recipe)
        made = dsl.compiled(form, source, *flags)
        return dsl.fatbin(made) if module in self.fatbins else made


def draw(
    seed: str, allowed: Set[str], languages: Sequence[Language] = (Language.CUDA,)
) -> Iterator[Route]:
    """Draw routes without end, in each language by turns."""
    unwritable = {
        Language.CUDA: set(),
        Language.NVVM: {"cubins", "fatbins", "archives"},
        Language.PTX: {"cubins", "fatbins", "archives", "lto"},
    }
    each = [_draw(f"{seed}/{one}", allowed - unwritable[one], one) for one in languages]
    return map(next, itertools.cycle(each))


def _draw(seed: str, allowed: Set[str], language: Language) -> Iterator[Route]:
    """First all PTX, then all LTO-IR, then by chance."""
    chance = random.Random(seed)

    def some(feature: str, probability: float) -> frozenset[int]:
        uses = feature in allowed and chance.random() < probability
        return frozenset(n for n in range(MOST_MODULES) if uses and chance.random() < 0.6)

    native = [Kind.PTX, Kind.CUBIN] if "cubins" in allowed else [Kind.PTX]
    lto = [Kind.LTOIR] if "lto" in allowed else []
    yield from (Route.plain(form, language) for form in (Kind.PTX, *lto))
    mixtures = [[Kind.PTX], native[-1:], native, *[lto] * 3]
    mixtures += [native + lto * 2] if "mixed" in allowed else []
    for _ in itertools.count():
        mixture = chance.choice([one for one in mixtures if one])
        forms = tuple(chance.choice(mixture) for _ in range(MOST_MODULES))
        order = tuple(chance.sample(range(MOST_MODULES), MOST_MODULES))
        route = Route(forms, order, some("fatbins", 0.15), cuts=some("staged", 0.3))
        # Seldom, as nvcc is slow; and never the kernel, which no other module would ask for.
        route = replace(route, archived=some("archives", 0.04) - route.fatbins - {0})
        if mixture == lto:
            route = replace(route, carried=chance.choice((Kind.CUBIN, Kind.LTOIR)))
        fitting = [name for name, one in SETTINGS.items() if one.lto in (None, route.uses_lto)]
        if "options" in allowed and not (route.cuts or route.archived) and chance.random() < 0.75:
            route = replace(route, settings=(chance.choice(fitting),))
        yield replace(route, language=language)
