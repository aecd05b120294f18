from pathlib import Path

import pytest

from conformance import toolkits


@pytest.fixture
def run_broken(cli, broken, make_suite):
    """Runs three cases, of which the backend spoils the second. The others must pass."""

    def run(backend, *flags, **env):
        ran = cli(*make_suite(), "--backend", backend, "--json", *flags, env=broken | env)
        before, spoiled, after = sorted(ran.results, key=lambda result: result["case"])
        assert (before["outcome"], after["outcome"]) == ("pass", "pass")
        return ran.returncode, spoiled

    return run


@pytest.mark.parametrize(
    ("backend", "outcome", "step"),
    [
        ("Crashes", "crash", ("crashed", "brokenCall", "SIGSEGV")),
        ("CrashesInAThread", "crash", ("crashed", "brokenCall", "SIGSEGV")),
        ("Exits", "crash", ("exited", "brokenCall", "status 0")),
        ("Refuses", "fail", ("rejected", "brokenCall", "INTERNAL")),
        ("GivesGarbage", "fail", ("linked", None, None)),
    ],
)
def test_a_fault_of_the_linker_is_a_surprise(run_broken, tmp_path, backend, outcome, step):
    status, result = run_broken(backend)
    assert (status, result["outcome"], result["status"]) == (1, outcome, "new")
    assert tuple(result["steps"][0][key] for key in ("result", "call", "code")) == step
    assert not list(tmp_path.glob("core*"))


@pytest.mark.parametrize(
    ("backend", "reason"),
    [
        ("GivesNoBytes", "returned int, not bytes"),
        ("Raises", "a slip in the adapter"),
        ("RecordsAPointer", "cannot be sent"),
        ("KillsItsServer", "server died"),
    ],
)
def test_a_fault_of_the_harness_is_an_error(run_broken, backend, reason):
    status, result = run_broken(backend)
    assert (status, result["outcome"]) == (2, "error")
    assert reason in result["reason"]


def test_poison_reaches_small_blocks(run_broken):
    assert run_broken("ReadsFreedMemory")[1]["outcome"] == "pass"
    assert run_broken("ReadsFreedMemory", "--poison")[1]["outcome"] == "crash"


def test_the_wrong_library_is_an_error(run_broken):
    other = toolkits.resolve(["12.9"])[0].library("nvjitlink").path
    status, result = run_broken("LoadsTheWrongLibrary", BROKEN_LIBRARY=other)
    assert (status, result["outcome"]) == (2, "error")
    assert f"the wrong library is loaded: {other}" in result["reason"]


def test_a_hang_times_out_with_its_whole_process_group(run_broken, broken, running, eventually):
    status, result = run_broken("Hangs", "--timeout", "3")
    assert (status, result["outcome"], result["steps"][0]["call"]) == (1, "timeout", "brokenCall")
    eventually(lambda: not running(broken["BROKEN_NOTES"]))


def test_a_flood_is_drained_and_its_ends_are_kept(run_broken):
    status, result = run_broken("Floods")
    stderr = result["steps"][0]["stderr"]
    assert (status, result["outcome"]) == (0, "pass")
    assert stderr.startswith("first words") and stderr.endswith("last words")
    assert "bytes left out" in stderr and len(stderr) < 70_000


def test_the_output_of_every_thread_is_judged(run_broken):
    status, result = run_broken("GivesGarbageInLaterThreads", "--threads", "3")
    assert (status, result["signature"]) == (1, "gave output that is not cubin")


def test_memory_is_capped(run_broken):
    status, result = run_broken("EatsMemory", "--memory-limit", "300")
    assert (status, result["outcome"], result["steps"][0]["code"]) == (1, "crash", "MEMORY_LIMIT")


def test_a_later_pass_never_hides_a_crash(run_broken):
    status, result = run_broken("CrashesEveryOtherTime", "--repeat", "3")
    assert (status, result["outcome"], result["status"]) == (1, "crash", "flaky")
    assert [attempt["outcome"] for attempt in result["attempts"]] == ["pass", "crash", "pass"]
    assert result["steps"][0]["code"] == "SIGABRT"


@pytest.mark.parametrize(
    ("backend", "workers"), [("KillsItsServerOnce", 0), ("KillsItsWorkerOnce", 2)]
)
def test_a_lost_server_or_worker_is_replaced(run_broken, tmp_path, backend, workers):
    status, result = run_broken(backend, "-n", workers)
    assert (tmp_path / "notes").exists()
    assert (status, result["outcome"]) == (0, "pass")


def test_a_backend_that_cannot_load_gives_cause_and_cure(cli, broken, make_suite):
    ran = cli(*make_suite(), "--backend", "CannotLoad", env=broken)
    assert ran.returncode == 2
    assert "a_wrapper_that_is_not_installed" in ran.stdout and "--with" in ran.stdout
    assert "could not be judged" in ran.stdout


@pytest.mark.parametrize(
    ("backend", "code"), [("LooksForTheDriver", "NO_DRIVER"), ("LoadsWithTheDriver", None)]
)
def test_with_the_cache_off_a_link_cannot_bring_the_driver_in(run_broken, tmp_path, backend, code):
    any_library = next(w for w in Path("/proc/self/maps").read_text().split() if "/libm." in w)
    (tmp_path / "libcuda.so.1").symlink_to(any_library)
    _, result = run_broken(backend, LD_LIBRARY_PATH=str(tmp_path))
    assert result["steps"][0]["code"] == code


def test_a_package_on_pythonpath_hides_the_installed_one_as_it_does_for_the_label(
    run_broken, broken
):
    Path(broken["PYTHONPATH"], "hypothesis.py").write_text("__version__ = 'my own build'")
    _, result = run_broken("ImportsAPackage")
    assert result["steps"][0]["code"] == "my own build"
