"""The real backend, made to lose one option or one input."""

from dataclasses import replace

from conformance.backends.nvjitlink import NvJitLink


def __getattr__(name):
    """`without_option_ftz`, `without_kind_fatbin` or `without_position_1`."""
    if not name.startswith("without_"):
        raise AttributeError(name)
    _, what, which = name.split("_", 2)

    class Mutant(NvJitLink):
        def link(self, request, recorder):
            if what == "option":
                request = replace(request, options=replace(request.options, **{which: None}))
            else:
                kept = [
                    payload
                    for position, payload in enumerate(request.inputs)
                    if which != str(position if what == "position" else payload.kind)
                ]
                request = replace(request, inputs=tuple(kept))
            return super().link(request, recorder)

    return Mutant
