"""CUDA 11.8: its own linker, and its compiler in front of a newer one."""

FILES = ("kernel.cu", "func.cu")


def test_cubinlinker_links_what_nvrtc_11_8_compiles(cli, sources):
    ran = cli("link", *FILES, "--backend", "cubinlinker", "--arch", "sm_80", "--json")
    [result] = ran.results
    assert (ran.returncode, result["toolkit"], result["producer"]) == (0, "11.8.89", "11.8.89")
    assert {"entry", "bump"} <= set(result["steps"][0]["defined"])
    assert "nvjitlink" not in result["versions"] and "cubinlinker" in result["libraries"]


def test_cubinlinker_refuses_with_its_own_code_and_log(cli, sources):
    ran = cli("link", "kernel.cu", "--backend", "cubinlinker", "--json")
    [step] = ran.results[0]["steps"]
    assert (ran.returncode, step["call"], step["code"]) == (1, "CubinLinker.complete", "LINK")
    assert "bump" in step["error_log"]


def test_nvrtc_11_8_is_a_producer_for_a_newer_linker(cli, sources):
    ran = cli("link", *FILES, "--toolkit", "13.5", "--producer", "11.8", "--json")
    [result] = ran.results
    assert (ran.returncode, result["libraries"]["nvrtc"]["version"]) == (0, "11.8.89")


def test_lto_ir_from_nvrtc_11_8_is_unsupported(cli, sources):
    ran = cli("link", *FILES, "--toolkit=13.5", "--producer=11.8", "--option=lto", "--json")
    [result] = ran.results
    assert result["outcome"] == "unsupported" and "makes no ltoir" in result["reason"]


def test_cuda_11_has_no_nvjitlink_and_says_what_it_has(cli, sources):
    ran = cli("link", *FILES, "--toolkit", "11.8")
    assert ran.returncode == 2 and "cubinlinker" in ran.stdout + ran.stderr
