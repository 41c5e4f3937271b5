import keyring
import pytest
from keyring.backend import KeyringBackend
from keyring.backends.chainer import ChainerBackend

from sayso.errors import SaysoError
from sayso.settings.file import SettingsFile
from sayso.settings.folders import Folders
from sayso.settings.keys import Keys
from sayso.settings.rules import Rule
from sayso.settings.schema import Provider


def test_an_update_keeps_the_users_comments(tmp_path):
    settings = SettingsFile(tmp_path)
    settings.path.write_bytes(b'\xef\xbb\xbf# mine\r\n[[rules]]\r\naction = "deny" # why\r\ntool = "x"\r\n')

    settings.update(read_only=True, providers=(Provider('A "b"', "http://localhost:1/v1"),))

    assert "# mine" in settings.path.read_text()
    assert "# why" in settings.path.read_text()
    saved = SettingsFile(tmp_path).read()
    assert (saved.read_only, saved.rules, saved.providers[0].name) == (True, (Rule("deny", "x"),), 'A "b"')


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"read_only = ", "Invalid value"),
        (b"readonly = true", "readonly"),
        (b"[limits]\nsteps = 0", "limits.steps"),
        (b'[[rules]]\naction = "allow"\ntool = "x"\nat_most = 3', "argument"),
        ("read_only = true".encode("utf-16"), "UTF-8"),
    ],
)
def test_a_broken_file_is_refused_with_its_cause_and_kept(tmp_path, content, cause):
    settings = SettingsFile(tmp_path)
    settings.path.write_bytes(content)

    with pytest.raises(SaysoError, match=cause):
        settings.update(theme="dark")
    assert settings.path.read_bytes() == content


@pytest.fixture
def system_keyring():
    class InMemory(KeyringBackend):
        priority = 5
        entries = {}

        def get_password(self, service, name):
            return self.entries.get((service, name))

        def set_password(self, service, name, password):
            self.entries[service, name] = password

        def delete_password(self, service, name):
            del self.entries[service, name]

    previous = keyring.get_keyring()
    keyring.set_keyring(backend := InMemory())
    yield backend
    keyring.set_keyring(previous)


def test_each_home_has_its_own_keyring_entries(system_keyring, tmp_path):
    one, two = (Folders.from_environment({"SAYSO_HOME": str(tmp_path / x)}).keyring_service for x in "12")

    assert Keys(one).store("address", "secret")
    assert (Keys(one).get("address"), Keys(two).get("address")) == ("secret", None)
    Keys(one).forget("address")
    assert system_keyring.entries == {}


@pytest.mark.parametrize("failure", [OSError("The stub received bad data"), keyring.errors.KeyringLocked()])
def test_a_keyring_that_fails_leaves_the_key_in_memory(system_keyring, failure):
    def fail(*arguments):
        raise failure

    system_keyring.get_password = system_keyring.set_password = system_keyring.delete_password = fail
    keys = Keys("sayso")

    assert (keys.get("address"), keys.store("address", "key"), keys.get("address")) == (None, False, "key")
    with pytest.raises(SaysoError, match="still in it"):
        keys.forget("address")


@pytest.mark.parametrize("chained", [False, True])
def test_a_keyring_that_is_a_plain_file_is_not_used(system_keyring, monkeypatch, chained):
    type(system_keyring).priority = 0.5
    if chained:
        monkeypatch.setattr(keyring.backend, "get_all_keyring", lambda: [system_keyring, system_keyring])
        keyring.set_keyring(ChainerBackend())
    keys = Keys("sayso")

    assert keys.store("address", "secret") is False
    assert (keys.get("address"), system_keyring.entries) == ("secret", {})
