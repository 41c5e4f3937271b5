from pathlib import Path
from types import SimpleNamespace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from sayso.consent.paths import Glob
from sayso.consent.policy import Policy, Verdict
from sayso.consent.validation import Validator
from sayso.journal.values import Preview, RunOptions
from sayso.settings.assistant import Assistant
from sayso.settings.file import SettingsFile
from sayso.settings.folders import Folders
from sayso.settings.rules import Rule
from sayso.tools.contract import Plan, Target


@pytest.fixture
def judge(home, workspace):
    settings = SettingsFile(home)

    def judge(rules, tool, *paths, **arguments):
        settings.update(rules=tuple(rules))
        policy = Policy(
            settings,
            Folders(home, home, "test"),
            "this",
            1,
            RunOptions(workspace=str(workspace)),
            Assistant("Test"),
        )
        effect = "read" if tool.startswith("read") else "write"
        targets = [Target("path", str((workspace / path).resolve())) for path in paths]
        return policy.judge(
            SimpleNamespace(name=tool, effect_of=lambda _: effect, changed=False), arguments, targets
        ).action

    return judge


@pytest.mark.parametrize("narrow", ["ask", "deny"])
def test_the_stricter_rule_wins_in_any_order(judge, narrow):
    rules = [Rule("allow", "write_file"), Rule(narrow, "write_file", path="books/*.csv")]

    for order in (rules, rules[::-1]):
        assert judge(order, "write_file", "books/2026.csv") == narrow
        assert judge(order, "write_file", "books/notes.md") == "allow"


@pytest.mark.parametrize(
    "path",
    [".env", "a/.ENV.local", "id_rsa", ".git/hooks/pre-commit", "AGENTS.md", ".agents/skills/x/run.py"],
)
def test_no_wildcard_covers_secrets_git_or_instructions(judge, path):
    assert (
        judge([Rule("allow", "write_file"), Rule("allow", "write_file", path="**")], "write_file", path)
        == "ask"
    )
    assert judge([Rule("allow", "write_file", path=path)], "write_file", path) == "allow"


def test_an_allow_rule_stays_in_the_workspace_unless_it_names_a_place(judge, workspace):
    assert judge([Rule("allow", "write_file")], "write_file", "../workspace-2/a") == "ask"
    assert (
        judge([Rule("allow", "write_file", path=f"{workspace.parent}/out/*")], "write_file", "../out/a")
        == "allow"
    )
    assert judge([Rule("allow", "write_file", path="../out/*")], "write_file", "../out/a") == "allow"


def test_a_planted_link_does_not_widen_an_allow_rule_nor_escape_a_deny(judge, workspace):
    (workspace / "out").symlink_to(workspace.parent / "elsewhere")

    assert judge([Rule("allow", "write_file", path="out/**")], "write_file", "out/a") == "ask"
    assert judge([Rule("deny", "write_file", path="out/**")], "write_file", "out/a") == "deny"


def test_every_target_must_be_allowed(judge):
    rules = [Rule("allow", "move_file", path="inbox/**")]

    assert judge(rules, "move_file", "inbox/a", "inbox/old/a") == "allow"
    assert judge(rules, "move_file", "inbox/a", "public/a") == "ask"


@pytest.mark.parametrize("pattern", ["private", "private/", "private/*", "private/**", "*.txt", "**/x/*"])
def test_a_deny_rule_reads_widely(judge, pattern):
    assert judge([Rule("deny", "read_file", path=pattern)], "read_file", "Private/x/a.txt") == "deny"
    assert judge([Rule("deny", "read_file", path=pattern)], "read_file", "privateer.md") == "allow"


def test_a_rule_for_one_conversation(judge):
    assert judge([Rule("allow", "pay", conversation="this")], "pay") == "allow"
    assert judge([Rule("allow", "pay", conversation="other")], "pay") == "ask"


@pytest.mark.parametrize(
    ("amount", "action"),
    [(50, "allow"), (50.01, "ask"), (1000, "deny"), ("5", "deny"), (True, "deny"), (None, "ask")],
)
def test_numeric_bounds(judge, amount, action):
    rules = [
        Rule("allow", "pay", argument="amount", at_most=50),
        Rule("deny", "pay", argument="amount", at_least=1000),
    ]

    assert judge(rules, "pay", amount=amount) == action


def test_values_match_exactly(judge):
    rules = [Rule("allow", "github__*", argument="number", equals=1)]

    assert [judge(rules, "github__close", number=value) for value in (1, True, "1")] == [
        "allow",
        "ask",
        "ask",
    ]


def test_no_rule_approves_everything():
    with pytest.raises(ValueError, match="nothing approves everything"):
        Rule("allow", "*")


@given(
    st.lists(st.sampled_from(["a", "b", "*", "**", "a*", "?", "[ab]"]), min_size=1, max_size=5),
    st.lists(st.sampled_from(["a", "b", "ab"]), min_size=1, max_size=5),
)
def test_whatever_a_glob_grants_it_also_guards(pattern, names):
    root = Path("/no/such[place]").absolute()
    glob, path = Glob("/".join(pattern), root), str(root.joinpath(*names))

    assert glob.guards(path) >= glob.grants(path)
    assert not glob.grants(str(root.parent.joinpath(*names)))


def test_a_schemas_ref_is_never_fetched(model):
    assert "cannot be used" in Validator({"$ref": f"{model.url}/schema"}).problems({})[0]
    assert model.headers == []


def test_a_commands_change_to_a_hook_always_asks_and_is_left_to_its_preview_to_explain(home, workspace):
    options = RunOptions(workspace=str(workspace))
    policy = Policy(SettingsFile(home), Folders(home, home, "test"), "this", 1, options, Assistant("Test"))

    def judged(*paths):
        plan = Plan(Preview("", ""), touches=tuple(Target("path", str(workspace / path)) for path in paths))
        verdict = policy.judge_plan(SimpleNamespace(name="run_command"), {}, plan, Verdict("allow", "rule"))
        return verdict.action, verdict.warnings

    assert judged(".git/hooks/pre-commit") == ("ask", ())
    assert judged(".git/config", "AGENTS.md") == (
        "ask",
        (f"{workspace / 'AGENTS.md'} steers git or an assistant.",),
    )


@pytest.mark.parametrize(
    ("pattern", "path"),
    [
        ("cafe\u0301.txt", "a/café.txt"),
        ("Café/*.txt", "cafe\u0301/a.txt"),
        ("Taxes [2026]", "old/Taxes [2026]/a.txt"),
        ("old/Taxes [2026]/*.txt", "old/Taxes [2026]/a.txt"),
    ],
)
def test_a_denial_holds_however_accents_are_encoded_and_with_brackets_as_typed(judge, pattern, path):
    rules = [Rule("deny", "read_file", path=pattern)]

    assert (judge(rules, "read_file", path), judge(rules, "read_file", "old/a.txt")) == ("deny", "allow")


def test_a_permitted_move_asks_before_it_takes_a_file_out_of_a_guarded_place(judge):
    rules = [Rule("allow", "move_file"), Rule("deny", "read_file", path="private")]

    assert judge(rules, "move_file", "private/a", "a") == "ask"
    assert judge(rules, "move_file", "private/a", "private/b") == "allow"
    assert judge(rules, "move_file", "a", "b") == "allow"
