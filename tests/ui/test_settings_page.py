from PySide6.QtWidgets import QLabel

from sayso.settings.schema import Provider
from sayso.settings.telemetry import Telemetry
from sayso.trace.telemetry import header_key
from tests.support.model import say


def test_limits_and_the_theme_are_saved(sayso):
    sayso.settings_tab("General")
    sayso.find("Limit: Steps").setValue(7)
    light = sayso.theme.color("page")
    for name in ("Dark", "Light"):
        sayso.choose("Theme", name)
        assert sayso.settings.read().theme == name.lower()
        assert (sayso.theme.color("page") == light) == (name == "Light")
    assert sayso.settings.read().limits.steps == 7


def test_a_context_size_is_checked_saved_and_metered(sayso, model):
    sayso.click("Settings")
    sayso.fill("Context size", "8k")
    sayso.click("Save provider")
    sayso.see("a number of tokens, at least 2,048")
    sayso.fill("Context size", "12,000")
    sayso.click("Save provider")
    sayso.see("Saved.")
    sayso.fill("Name", "Renamed")
    sayso.click("Save provider")
    sayso.until(lambda: sayso.settings.read().provider == "Renamed")
    assert sayso.settings.read().default_provider.context_tokens == 12_000

    model.script(say("Hello."))
    sayso.click("Back to the conversation")
    sayso.send("Hi")
    sayso.until(lambda: "Context: 120 of 12,000 tokens" in [w.accessibleName() for w in sayso.widgets()])
    sayso.see("1%")


def test_a_collectors_headers_stay_out_of_the_settings_and_with_their_address(sayso):
    first, second = "http://127.0.0.1:0/first", "http://127.0.0.1:0/second"
    sayso.settings_tab("OpenTelemetry")
    sayso.fill("Collector's address", "localhost")
    sayso.click("Save the collector")
    sayso.see("should look like")
    sayso.fill("Collector's address", first)
    sayso.fill("Headers", "just-a-secret")
    sayso.click("Save the collector")
    sayso.see("name=value")
    sayso.fill("Headers", "Authorization=Basic c2FtcGxl==")
    sayso.click("Save the collector")
    sayso.see("no keyring")
    assert sayso.settings.read().telemetry == Telemetry(first, headers=("Authorization",))
    assert sayso.engine.keys.held(header_key(first, "Authorization")) == "Basic c2FtcGxl=="
    assert "c2FtcGxl" not in sayso.settings.path.read_text()

    sayso.fill("Collector's address", second)
    sayso.click("Save the collector")
    sayso.see("Each run's trace goes there")
    assert sayso.settings.read().telemetry == Telemetry(second)
    assert sayso.engine.keys.held(header_key(first, "Authorization")) is None
    sayso.click("Turn off")
    sayso.until(lambda: sayso.settings.read().telemetry == Telemetry())


def test_a_backup_brings_back_conversations_and_drafts(start, model, tmp_path):
    model.script(say("One."), say("Two."))
    sayso, backup = start(), tmp_path / "backup.zip"
    sayso.send("Before")
    sayso.see("One.")
    sayso.fill("Message", "a draft")
    sayso.command("Back up and restore")
    sayso.click("Back up…")
    sayso.give_files(backup)
    sayso.see("Backed up to")
    sayso.click("New conversation")
    sayso.send("After")
    sayso.see("Two.")

    sayso.command("Back up and restore")
    (tmp_path / "other.zip").write_text("something else")
    for file, outcome in ((tmp_path / "other.zip", "not a backup"), (backup, "when Sayso next starts")):
        sayso.click("Restore…")
        sayso.give_files(file)
        sayso.click("Restore")
        sayso.see(outcome)
    (warning,) = (label for label in sayso.widgets(QLabel) if outcome in label.text())
    assert warning.contentsRect().left() == 10  # its band's padding, though it had another look before
    sayso.click("Quit now")
    sayso.close()

    again = start()
    again.until(lambda: again.listed() == ["Today", "Before"])
    again.open("Before")
    again.see("a draft")


def test_the_check_names_what_is_wrong_and_its_fix(sayso, model, home):
    sayso.settings.update(providers=(Provider("Mine", model.url, "scripted"),))
    (home / "assistants").mkdir()
    (home / "assistants" / "odd.toml").write_text("name = ")
    sayso.command("Check set-up")
    sayso.see("1 thing to fix.")
    sayso.see("Correct the file, or remove it.")
    sayso.see("Provider Mine")

    sayso.settings.path.write_text("theme = ")
    sayso.click("Check again")
    sayso.see("Correct the line that is named.")
