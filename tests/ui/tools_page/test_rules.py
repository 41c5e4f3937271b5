import pytest
from PySide6.QtWidgets import QComboBox

from sayso.settings.rules import Guardrails, Policy, Rule
from sayso.settings.shell import Shell
from sayso.ui.entry_list import EntryList
from sayso.ui.tools_page.rule_words import sentence
from tests.support.model import call, say
from tests.ui.tools_page.pages import ask, click_row, open_section, refused, rows, see_row, submit

RULES = {
    Rule("allow", "write_file", path="drafts/**"): "Allow writing files in “drafts/**”",
    Rule("deny", "github__*"): "Deny every tool of github",
    Rule("ask", "*", site="*.example.com"): "Ask before every tool on “*.example.com”",
    Rule("allow", "run_command", command="git pull", unconfined=True): (
        "Allow commands starting with “git pull”, also outside the sandbox"
    ),
    Rule(
        "allow", "sql_execute", statement="UPDATE slots"
    ): "Allow database changes starting with “UPDATE slots”",
    Rule("allow", "shop__refund", argument="amount", at_least=0.0, at_most=1250.5): (
        "Allow refund of shop when amount is at least 0 and at most 1,250.5"
    ),
    Rule(
        "allow", "mail__send", argument="to", site="example.com"
    ): "Allow send of mail with to on “example.com”",
    Rule(
        "allow", "shop__open", argument="id", equals=2**62 + 1
    ): f"Allow open of shop when id is {2**62 + 1}",
    Rule("allow", "shop__open", argument="id", equals="007"): "Allow open of shop when id is “007”",
    Rule("allow", "shop__open", argument="note", equals=""): "Allow open of shop when note is “”",
    Rule("allow", "shop__open", argument="note", equals=" "): "Allow open of shop when note is “ ”",
    Rule("deny", "shop__open", argument="live", equals=False): "Deny open of shop when live is false",
    Rule("allow", "web_search", conversation="gone", run=3): "Allow web searches",
}


@pytest.mark.parametrize("rule", RULES, ids=RULES.values())
def test_a_rule_in_plain_words(rule):
    assert sentence(rule) == RULES[rule]


def begin_rule(sayso, action, tool):
    open_section(sayso, "Rules")
    sayso.until(lambda: sayso.find("Rules", EntryList).when_empty)
    sayso.click("Add a rule…")
    sayso.choose("Action", action)
    sayso.find("Tool", QComboBox).setEditText(tool)


def test_the_form_gives_back_every_rule_unchanged(sayso):
    sayso.settings.update(rules=tuple(RULES))
    open_section(sayso, "Rules")
    for words in RULES.values():
        click_row(sayso, "Rules", words)
        sayso.click("Edit…")
        submit(sayso, "Save")

    assert repr(sayso.settings.read().rules) == repr(tuple(RULES))


def test_a_rule_holds_in_its_conversation_until_it_is_revoked(sayso, model, workspace):
    model.script(say("Ready."))
    sayso.send("Write my drafts")
    sayso.see("Ready.")
    begin_rule(sayso, "Allow", "write_file")
    sayso.choose("Applies to", "Files at a path")
    assert "Enter the path" in refused(sayso, "Save")
    assert sayso.settings.read().rules == ()
    sayso.fill("Place", "drafts/**")
    sayso.choose("Holds", "Only in “Write my drafts”")
    submit(sayso, "Save")
    see_row(sayso, "Rules", "Allow writing files in “drafts/**”, Runs, Only in “Write my drafts”")

    model.script(call("write_file", path="drafts/a.md", content="a"), say("Written."))
    ask(sayso, "The first")
    sayso.see("Written.")
    assert (workspace / "drafts/a.md").exists()

    open_section(sayso, "Rules")
    sayso.click("Revoke…")
    sayso.click("Revoke")
    model.script(call("write_file", path="drafts/b.md", content="b"))
    ask(sayso, "The second")
    sayso.find("Approve")
    assert not (workspace / "drafts/b.md").exists()


def test_the_form_refuses_what_would_allow_more_than_it_says(sayso):
    begin_rule(sayso, "Allow", "*")
    assert "nothing approves everything" in refused(sayso, "Save")

    sayso.find("Tool", QComboBox).setEditText("shop__refund")
    sayso.see("No tool here is called shop__refund")
    sayso.click("Only for some values of an argument")
    sayso.fill("Argument", "amount")
    for bound in ("nan", "1,50", "inf"):
        sayso.fill("At most", bound)
        assert "“At most” must be a number" in refused(sayso, "Save")

    assert sayso.settings.read().rules == ()


def test_a_broken_settings_file_is_reported_and_not_overwritten(sayso):
    begin_rule(sayso, "Deny", "fetch_url")
    sayso.settings.path.parent.mkdir(exist_ok=True)
    sayso.settings.path.write_text("rules = [")
    assert "Fix the file or remove it" in refused(sayso, "Save")
    assert sayso.settings.path.read_text() == "rules = ["


def test_a_mask_is_tried_saved_and_keeps_text_from_the_model(sayso, model):
    open_section(sayso, "Guardrails")
    sayso.click("Add a pattern…")
    sayso.fill("Pattern", r"C-(\d+")
    assert r"“C-(\d+” is not a regular expression" in refused(sayso, "Save")
    sayso.fill("Pattern", r"C-\d+")
    assert "is not a regular expression" not in sayso.text()
    sayso.fill("Try it", "Client C-1042 is next")
    sayso.see("The model gets: Client [secret:")
    submit(sayso, "Save")

    model.script(say("Noted."))
    ask(sayso, "Call C-1042")

    sayso.see("Noted.")
    assert "C-1042" not in str(model.requests[-1])


def test_block_patterns_and_policies_are_added_edited_and_removed(sayso):
    sayso.settings.update(guardrails=Guardrails(block=("(?i)falcon",)))
    open_section(sayso, "Guardrails")
    sayso.fill("Try the patterns", "Project FALCON")
    sayso.see("Blocked by (?i)falcon")
    sayso.click("Add a policy…")
    sayso.fill("Policy", "Never promise a price.")
    submit(sayso, "Save")
    click_row(sayso, "Guardrails", "Never promise")
    sayso.click("Edit the guardrail")
    sayso.choose("When it is broken", "Block")
    submit(sayso, "Save")
    click_row(sayso, "Guardrails", "(?i)falcon")
    sayso.click("Remove the guardrail")
    sayso.click("Remove")

    sayso.until(lambda: len(rows(sayso, "Guardrails")) == 1)
    assert sayso.settings.read().guardrails == Guardrails(
        policies=(Policy("Never promise a price.", action="block"),)
    )


def test_a_missing_sandbox_is_explained_and_the_search_address_checked(sayso, tmp_path):
    sayso.settings.update(shell=Shell(bubblewrap=str(tmp_path / "nothing")))
    open_section(sayso, "Commands and web")
    sayso.see("There is no sandbox here: ")

    sayso.fill("SearXNG address", "search.example")
    sayso.click("Save the address")
    sayso.see("Not saved.")
    sayso.fill("SearXNG address", "https://search.example")
    sayso.click("Save the address")

    assert sayso.settings.read().web.searxng_url == "https://search.example"
