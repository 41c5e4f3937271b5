import json
import subprocess

import psutil

from tests.support.command import SAYSO


def docs(*arguments, queries=""):
    return subprocess.run([*SAYSO, "docs", *arguments], input=queries, capture_output=True, encoding="utf-8")


def test_add_search_list_and_remove(shelf):
    (shelf / "broken.pdf").write_bytes(b"%PDF-1.4 nothing")

    added = docs("add", shelf, shelf / "missing")
    assert (added.returncode, added.stdout) == (0, "Indexed 2 files, 2 passages.\n")
    assert "broken.pdf: damaged" in added.stderr and "There is no file or folder" in added.stderr
    assert docs("add", shelf / "broken.pdf").returncode == 1

    answers = docs("search", queries="workshop\n\nzebra\n").stdout.splitlines()
    hit = {"path": str(shelf / "hours.txt"), "text": "The workshop opens on Saturday mornings."}
    assert list(map(json.loads, answers)) == [[hit], [], []]
    assert f"{shelf}: 2 files, 2 passages, 1 unreadable" in docs("list").stdout

    refused = docs("remove", shelf / "hours.txt")
    assert refused.returncode == 1 and f"It is part of {shelf}" in refused.stderr
    assert docs("remove", shelf).returncode == 0
    assert docs("search", queries="workshop\n").stdout == "[]\n"


def test_indexing_goes_on_after_a_crash_and_in_two_processes_at_once(shelf):
    for number in range(1_500):
        (shelf / f"{number}.txt").write_text(f"Receipt number{number}. " + "Paid at the desk. " * 100)
    with subprocess.Popen([*SAYSO, "docs", "add", shelf], stderr=subprocess.PIPE) as first:
        assert b"Reading" in first.stderr.readline()
        children = psutil.Process(first.pid).children()
        first.kill()
    assert not [x for x in psutil.wait_procs(children, timeout=5)[1] if x.status() != psutil.STATUS_ZOMBIE]

    both = [subprocess.Popen([*SAYSO, "docs", "add", shelf], stdout=subprocess.PIPE, text=True) for _ in "ab"]

    assert [each.communicate()[0] for each in both] == ["Indexed 1,502 files, 4,502 passages.\n"] * 2
    assert len(json.loads(docs("search", queries="number1499\n").stdout)) == 1
