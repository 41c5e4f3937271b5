import shutil
import subprocess
import sys

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from sayso.tools.shell.parse import parts_of


@pytest.mark.parametrize(
    ("command", "expected"),
    [
        ("ls", ["ls"]),
        ("ls && rm -rf x", ["ls", "rm -rf x"]),
        ("ls | wc -l || echo no; pwd &", ["ls", "wc -l", "echo no", "pwd"]),
        ("ls\nrm x\n", ["ls", "rm x"]),
        ("(cd src && { make; ! true; })", ["cd src", "make", "true"]),
        ("""git commit -m "It's \\"done\\"" """, ["git commit -m 'It'\"'\"'s \"done\"'"]),
        ("'r'\"m\" a\\ b", ["rm 'a b'"]),
        ("pytest -q 2>&1 | tail -5", ["pytest -q", "tail -5"]),
        ("make >/dev/null 2> /dev/null", ["make"]),
        ("CI=1 npm test  # then rm -rf x", ["npm test"]),
        ("git log \\\n  --oneline HEAD~2", ["git log --oneline 'HEAD~2'"]),
        ("grep '$(x) *' é.txt", ["grep '$(x) *' 'é.txt'"]),
    ],
)
def test_a_plain_command_is_understood_part_by_part(command, expected):
    assert [(part.quoted, part.opaque) for part in parts_of(command)] == [(x, False) for x in expected]


@pytest.mark.parametrize(
    "command",
    [
        *("ls $(rm x)", "ls `rm x`", 'ls "$HOME"', "ls <(rm x)", "ls $((1))", "$X", "ls $'a'"),
        *("ls *.py", "ls ~", "ls {a,b}", "ls a=~/b", "ls [ab]"),
        *("PATH=. ls", "LD_PRELOAD=x.so ls", "PATH=.; ls", "export PATH=.; ls", "printf -v PATH .; ls"),
        *("ls > a", "ls >> a", "ls < a", "ls >&a", "> a", "(ls) > a", "ls >/dev/null -R", "ls && ls 2>a"),
        *("cat <<E\nx\nE", "cat <<< x", "ls() { rm x; }; ls", "for a in b; do ls; done", "[[ -v a ]]"),
        *("env rm x", "sudo ls", "bash -lc ls", "eval ls", ". ./x", "ls | xargs rm"),
        *("ls 'open", "ls &&", "ls )", "l\\\ns", "ls\n\\\nrm x", "ls\rrm x", "ls \\ x", "# nothing"),
        pytest.param("(" * 20_000 + "ls", id="deep"),
        pytest.param(";".join(f"ls {number}" for number in range(5_000)), id="long"),
    ],
)
def test_what_is_not_understood_is_opaque(command):
    assert any(part.opaque for part in parts_of(command))


@pytest.mark.parametrize(
    "command",
    ["ls $(rm -r x)", "sudo -n rm -r x", "if a; then rm -r x; fi", "A=b rm -r x >y", "sh -c 'rm -r x'"],
)
def test_a_deny_rule_can_still_see_what_hides_in_there(command):
    assert ("rm", "-r", "x") in [part.words for part in parts_of(command)]


PIECES = [
    *"aab-1=#!{}(),;&|'\"\\\n\t",
    " ",
    " ",
    " a",
    " b ",
    "\\\n",
    " && ",
    "'a b'",
    '"a\\"b"',
    " 2>&1",
    "CI=1 ",
]
RECORDER = (
    'PATH=/nowhere; command_not_found_handle() { printf -v all "%s\\1" "$@"; printf "%s\\0" "$all" >&9; }'
)


@pytest.mark.skipif(sys.platform != "linux", reason="needs bash 4")
@settings(max_examples=1500)
@given(st.lists(st.sampled_from(PIECES), max_size=8).map(lambda pieces: "a" + "".join(pieces)))
def test_bash_runs_nothing_but_the_parts_that_were_understood(command):
    parts = parts_of(command)
    if not any(part.opaque for part in parts):
        script = f'exec 9>&1 >/dev/null; {RECORDER}; eval "$1"; wait'
        ran = subprocess.run([shutil.which("bash"), "-c", script, "bash", command], capture_output=True)
        commands = {tuple(words.split("\1")[:-1]) for words in ran.stdout.decode().split("\0")[:-1]}
        assert commands <= {part.words for part in parts}
