"""Captures keep the meaning that they were written with. Never edit their folders."""

from pathlib import Path

import pytest


@pytest.fixture
def replay(cli):
    def run(folder):
        suite = Path(__file__).with_name(folder) / "suite.toml"
        flags = ("--toolkit=12.9", "--backend=nvjitlink", "--json")
        results = cli("run", f"--suite={suite}", *flags).results
        return sorted((one["outcome"], one["steps"][0]["result"]) for one in results), results

    return run


def test_the_first_release_stored_only_bytes_and_expected_a_refusal_to_stay(replay):
    endings, results = replay("capture-1")
    assert endings == [("pass", "linked"), ("pass", "rejected")]
    assert all(one["steps"][0]["prebuilt"] for one in results)


def test_a_capture_with_sources_compiles_them_and_expects_every_link_to_succeed(replay):
    endings, results = replay("capture-2")
    assert endings == [("fail", "rejected"), ("pass", "linked"), ("pass", "linked")]
    assert not any(one["steps"][0]["prebuilt"] for one in results)
    assert ["_Z4fillIiEvPT_"] in [one["steps"][0]["defined"] for one in results]


def test_a_capture_keeps_its_own_architecture_and_headers_and_its_gaps(cli):
    suite = Path(__file__).with_name("capture-3") / "suite.toml"
    ran = cli("run", f"--suite={suite}", "--toolkit=12.9", "--backend=nvjitlink", "--json")
    link, gap = sorted(ran.results, key=lambda one: one["outcome"])
    assert (link["outcome"], link["steps"][0]["defined"]) == ("pass", ["as_captured"])
    assert gap["outcome"] == "unsupported" and gap["reason"].startswith("not recorded")


def test_a_capture_names_the_header_that_it_left_out(cli):
    suite = Path(__file__).with_name("capture-4") / "suite.toml"
    ran = cli("run", f"--suite={suite}", "--toolkit=12.9,13.5", "--backend=nvjitlink", "--json")
    assert [one["outcome"] for one in ran.results] == ["pass", "unsupported"]
    assert "files/headers1/new.h" in ran.results[1]["reason"]
