"""Ask a GPU again, after adding a form or a behaviour. Run both steps from the `tests` folder.

python -m emulator.record link linked.pickle      # anywhere
python -m emulator.record launch linked.pickle    # on an sm_90 GPU; rewrites the replies
"""

import pickle
import sys
from dataclasses import replace
from pathlib import Path

from emulator import behaviours, building, form_kernels, ptx_forms

from conformance.engine import launching
from conformance.model.conditions import Conditions
from conformance.model.digest import digest
from conformance.suites import launch_records
from conformance.worker import gpu

REPLIES = Path(__file__).with_name("h200.launches.jsonl.xz")
OPERANDS = 256
_FORMS_OF_A_CUBIN = 40


def key_of_form(form):
    """It names the PTX and not the machine code, so that it serves for every architecture."""
    return digest(form.code, form_kernels.operands(form.operands, OPERANDS))[:24]


def launches():
    forms = list(ptx_forms.forms().values())
    for start in range(0, len(forms), _FORMS_OF_A_CUBIN):
        some = forms[start : start + _FORMS_OF_A_CUBIN]
        code = building.cubin(form_kernels.module(some, "sm_90", OPERANDS), name="forms.ptx")
        for number, form in enumerate(some):
            yield key_of_form(form), code, form_kernels.launch(number, form, OPERANDS), slice(1, 2)
    for name in behaviours.FAULTS:
        yield name, behaviours.faults_cubin(), behaviours.fault_launch(name), slice(0, 1)
    for seed in range(behaviours.TRACES):
        code, launch = behaviours.traces_cubin(), behaviours.trace_launch(seed)
        yield launch_records.key_of(code, launch), code, launch, slice(0, 1)


def replies(linked):
    for key, code, launch, outputs in linked:
        reply = launching._reply(launch, gpu.launch(code, launch, Conditions(), seconds=5))
        yield key, replace(reply, computed=reply.computed[outputs])


if __name__ == "__main__":
    step, path = sys.argv[1], Path(sys.argv[2])
    if step == "link":
        path.write_bytes(pickle.dumps(list(launches())))
    else:
        fresh = list(replies(pickle.loads(path.read_bytes())))
        REPLIES.unlink(missing_ok=True)
        REPLIES.write_bytes(launch_records.encoded(REPLIES, fresh))
