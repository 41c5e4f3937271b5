"""Approved rehearsals give the tree that the commands themselves would, and undo takes it all back."""

import os
import random
import stat
import subprocess

import pytest

NAMES = ["a", "b", "d", "e", "d/a", "d/s", "d/s/a", "e/a", "e/s", "'x y'"]
STEPS = [
    "echo {n} > {p}",
    "echo {n} >> {p}",
    "sed -i s/1/{n}/ {p}",
    "touch {p}",
    "rm -rf {p}",
    "mv {p} {q}",
    "cp -R {p} {q}",
    "mkdir -p {p}",
    "ln -sfn {q} {p}",
    "chmod {mode} {p}",
    "rm -rf {p}; mkdir {p}; echo {n} > {p}/a",
    "rm -rf {p}; echo {n} > {p}",
    "rm -rf {p}; ln -s {q} {p}",
    "mkdir -p {p}; chmod 755 {p}; echo {n} > {p}/b; chmod 555 {p}",
]
START = "mkdir -p d/s e; echo 1 | tee a b d/a d/s/a; chmod 755 b; ln -s ../a e/a"


def tree(root):
    found = {}
    for folder, folders, files in os.walk(root):
        for path in (os.path.join(folder, name) for name in folders + files):
            mode = os.lstat(path).st_mode
            content = os.readlink(path) if stat.S_ISLNK(mode) else None
            if stat.S_ISREG(mode):
                with open(path, "rb") as file:
                    content = file.read()
            found[os.path.relpath(path, root)] = (oct(mode), content)
    return found


def for_real(command, folder):
    # Root may write anywhere, and in the sandbox it may not.
    powerless = ["setpriv", "--bounding-set=-all", "--inh-caps=-all"] if os.geteuid() == 0 else []
    subprocess.run([*powerless, "bash", "-c", command], cwd=folder, capture_output=True)


def any_command(chance):
    steps = []
    for step in chance.choices(STEPS, k=chance.randint(1, 4)):
        p, q = chance.sample(NAMES, 2)
        steps.append(step.format(p=p, q=q, n=chance.randint(1, 99), mode=chance.choice([700, 755, 555])))
    return "; ".join(steps)


@pytest.mark.parametrize("seed", range(12))
async def test_any_sequence_of_commands(terminal, chat, workspace, tmp_path, seed):
    chance = random.Random(seed)
    twin = tmp_path / "twin"
    twin.mkdir()
    for folder in (workspace, twin):
        for_real(START, folder)
    trees = [tree(workspace)]

    for _ in range(6):
        command = any_command(chance)
        result = await terminal.approved(command)
        for_real(command, twin)
        assert tree(workspace) == tree(twin), (command, result)
        if chat.calls[-1].approval:
            trees.append(tree(workspace))

    assert len(trees) > 1
    for earlier in reversed(trees[:-1]):
        await chat.session.undo()
        assert tree(workspace) == earlier
