"""With no GPU, each of these launches is right or wrong as it was on an H200."""

from pathlib import Path

import pytest

KERNELS = Path(__file__).with_name("values")


@pytest.mark.parametrize(
    ("name", "arch", "right", "wrong"),
    [
        ("align-score", "sm_90", ["12.5"], ["12.6"]),
        ("audio-bias", "sm_90", ["12.2"], ["12.4"]),
        ("magic-header", "sm_90", ["13.1"], ["12.9"]),
        ("tree-walk", "sm_90", ["12.0"], ["12.1"]),
        ("second-clamp", "sm_90", ["12.4"], ["12.9"]),
        ("sound-border", "sm_90", ["12.2", "12.9"], []),
        ("abs-index-clamped", "sm_90", ["12.4", "12.6.85"], ["12.5.40", "12.6.77"]),
        ("short-magnitude-tie", "sm_90", ["13.2", "13.4"], ["13.3"]),
        ("shuffle-after-indirect-call", "sm_90", ["12.4"], ["12.9", "13.5"]),
        ("misaligned-local-load", "sm_90", [], ["12.4", "13.5"]),
        ("byte-of-word-as-index", "sm_120", ["13.1", "13.2.86"], ["13.2.51", "13.2.78"]),
        ("carry-in-plain-asm", "sm_90", ["12.8"], []),
        ("carry-in-plain-asm", "sm_120", [], ["12.8"]),
    ],
)
def test_the_emulator_gives_the_hardwares_verdict(cli, name, arch, right, wrong):
    flags = [f"--toolkit={release}" for release in (*right, *wrong)]
    flags += ["--arch", arch, "--backend=nvjitlink", "--no-screen", "--json", "-n0", "--out=run"]
    results = cli("run", "--suite", KERNELS / name / "suite.toml", *flags).results
    for release in (*right, *wrong):
        own = [one for one in results if f"{one['toolkit']}.".startswith(f"{release}.")]
        assert own and all(one["launched"] for one in own)
        failed = {failure["check"] for one in own for failure in one.get("failures", ())}
        assert failed <= {"values", "launch"}
        assert bool(failed) == (release in wrong), release
