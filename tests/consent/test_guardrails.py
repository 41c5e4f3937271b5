"""The keys here are made up, and built from parts so that no scanner takes them for real."""

import pytest

from sayso.agent.attachments import Enclosure
from sayso.consent.masks import MASK, Masker
from sayso.journal import events as ev
from sayso.settings.keys import Keys
from sayso.settings.rules import Guardrails, Policy, Rule
from tests.support.model import Failure, call, say

BODY = "a1B2c3D4e5F6g7H8i9J0" * 2
KEY = "sk-" + BODY


def masked(text):
    return Masker(Keys("test"), lambda: "salt").mask(text, ())


@pytest.mark.parametrize(
    "template",
    [
        "key: sk-proj-{}",
        "ghp_{}",
        "Authorization: Bearer {}",
        "aws_secret_access_key = {}",
        '{{"client_secret": "{}"}}',
        "postgresql://app:{}@db.example/app",
        "DB_PASSWORD={}",
        "curl -s -u admin:{} https://api.example",
        "-----BEGIN RSA PRIVATE KEY-----\n{0}\n{0}\n-----END RSA PRIVATE KEY-----",
        'SECRET_KEY = "django-insecure-x7#k@(9f){}"',
        'password = "p@ss$w0rd({})"',
        'API_KEY      = "{}"',
        'api_key: str = "{}"',
        'os.environ["API_KEY"] = "{}"',
        "'password' => '{}'",
        "<password>{}</password>",
        "Server=db;Pwd={};",
        "AccountKey={}==;",
        r"{{\"api_key\": \"{}\"}}",
        r'"Use this:\nghp_{}"',
        '"Authorization": "Basic {}"',
        "postgres://app:p@{}@db.example/app",
        "password: https://example.com/reset?token={}",
        "https://hooks.slack.com/services/T000/B000/{}",
        "-----BEGIN PGP PRIVATE KEY BLOCK-----\n\n{}\n-----END PGP PRIVATE KEY BLOCK-----",
        '1 row:\n["id","api_key","note"]\n[1,"{}","a, b"]\n',
        '\nname;Password;note\r\n"Shop; old";{};\r\n',
        "eyJ{0}.eyJ{0}.{0}",
    ],
)
def test_secrets_are_masked(template):
    text = masked(f"before {template.format(BODY)} after")

    assert BODY[:8] not in text
    assert len(MASK.findall(text)) == 1
    assert (text[:7], text[-6:], masked(text)) == ("before ", " after", text)


@pytest.mark.parametrize(
    "template",
    [
        "DB_PASSWORD={}\nDB_HOST=db",
        "db:\r\n  password: {}\r\n",
        'password = "{}"',
        '{{"user": "ann", "password": "{}"}}',
        "Server=db;Pwd={};",
        "<password>{}</password>",
        "name,password\nann,{}\n",
    ],
)
@pytest.mark.parametrize("password", ["correcthorsebattery", "Blue-Otter!", "MySecretPhrase"])
def test_a_password_needs_no_digit(template, password):
    assert MASK.sub("#", masked(template.format(password))) == template.format("#")


@pytest.mark.parametrize(
    "text",
    [
        "password: SecretStr",
        "password = credentials",
        "connect(user=user, password=credential)",
        "password=settings.database.secret",
        "def login(user: str, password: SecretString):",
        'labels = {"password": "Password", "old_password": "current-password"}',
        'password: "********"',
        "Password: whatever you chose at sign-up",
        'password = request.form["password1"]',
        "api_key = os.environ.get('OPENAI_API_KEY')",
        "token = make_token_for_user_v2(user)",
        f'"nextPageToken": "{BODY}"',
        "commit 3c585b3f0a1d2e4b5c6d7e8f9a0b1c2d3e4f5a6b",
        "pip install sk-learn-is-not-the-package-name",
        "https://example.com:8080/a@b and postgres://app:${PASSWORD}@db/app",
        "def sign(private_key: Ed25519PrivateKey) -> None:",
        "token = oauth2_access_token",
        "password = form.password1.data",
        "login(password=args.password1)",
        "private_key: /etc/ssl/private/server2024",
        "Reset your password: https://example.com/reset/v2",
        "PWD=/home/Ann/Project2",
        "1,http://shop.example:8080,Ann,ann@example.com",
        "http://localhost:3000?email=ann@example.com",
        'class="sk-chase-dot-animation-delay-1"',
        "id,token,commit\n1,the,3c585b3f0a1d2e4b5c6d7e8f9a0b1c2d3e4f5a6b",
        "connect(\n    password,\n)\nserver.listen(8000, ready)",
        "A basic understanding of the bearer instruments in Asia",
    ],
)
def test_ordinary_text_is_not(text):
    assert masked(text) == text


@pytest.mark.parametrize("template", ["ghp_{}", 'api_key = "{}"'])
@pytest.mark.parametrize("offset", [end + x for end in (20_000, 30_000, 60_000) for x in range(-50, 10, 9)])
def test_a_secret_is_masked_wherever_it_lies_in_a_long_text(template, offset):
    text = f"{'.' * offset} {template} {'.' * 50_000}"

    assert MASK.sub("", masked(text.format(BODY))) == text.replace("ghp_", "").format("")


def rewrite(path, old="8080", new="9090"):
    """A model that writes back what it has just read, with one change."""
    return lambda request: call(
        "write_file", path=path, content=request["messages"][-1]["content"].replace(old, new)
    )


async def test_the_model_never_sees_a_key_and_a_rewrite_keeps_it(chat, model, workspace):
    (workspace / "app.toml").write_text(f'key = "{KEY}"\nport = 8080\n')
    model.script(call("read_file", path="app.toml"), rewrite("app.toml"), say("Done."))
    chat.send()
    card = await chat.card()
    await chat.restart()

    chat.session.approve(card.id)
    await chat.ending()

    assert (workspace / "app.toml").read_text() == f'key = "{KEY}"\nport = 9090\n'
    assert BODY.encode() not in b"".join(model.bodies)


async def test_a_mask_is_never_written_anywhere_else(chat, model, workspace):
    (workspace / "app.toml").write_text(f'key = "{KEY}"\n')
    chat.settings.update(rules=(Rule("allow", "write_file"),))
    model.script(call("read_file", path="app.toml"), rewrite("public.txt"), say("Done."))

    await chat.ask()

    assert chat.statuses == ["ok", "error"]
    assert not (workspace / "public.txt").exists()


async def test_saysos_own_key_reaches_neither_the_model_nor_the_journal(chat, model, workspace, home):
    chat.engine.keys.hold(model.url, "plain words as a key")
    (workspace / "notes.txt").write_text("plain words as a key\n8080\n")
    model.script(call("read_file", path="notes.txt"), rewrite("notes.txt"))
    chat.send()
    await chat.card()

    assert not any(b"plain words" in path.read_bytes() for path in home.rglob("*") if path.is_file())


async def test_a_typed_key_is_used_and_an_attached_one_masked(chat, model):
    model.script(say("Done."))

    chat.session.send(f"Use {KEY}", chat.options, [Enclosure("old.txt", f"ghp_{BODY}")])
    await chat.ending()

    sent = model.requests[0]["messages"][1]["content"]
    assert (KEY in sent, "old.txt" in sent, "ghp_" in sent) == (True, True, False)


async def test_the_users_patterns_mask_and_block(chat, model, workspace):
    chat.settings.update(guardrails=Guardrails(mask=(r"\d{3}-\d{4}",), block=("(?i)top secret",)))
    (workspace / "a.txt").write_text("Call 555-0100")
    (workspace / "b.txt").write_text("TOP SECRET plans")
    model.script(
        call("read_file", path="a.txt"),
        call("read_file", path="b.txt"),
        call("write_file", path="c.txt", content="top secret"),
        say("It is top secret."),
    )

    answer = await chat.ask("Mine is 555-0199")

    assert b"555-01" not in model.bodies[-1]
    assert b"plans" not in model.bodies[-1]
    assert chat.statuses == ["ok", "ok", "denied"]
    assert "withheld" in answer.text
    assert [delta.text for delta in chat.told(ev.TextDelta)] == [answer.text]


async def test_a_blocked_message_never_reaches_the_model(chat, model):
    chat.settings.update(guardrails=Guardrails(policies=(Policy("No client names", "input", "block"),)))
    model.script(say("FAIL: it names one"), say("PASS"), say("Hello."))

    assert (await chat.ask("About client X")).status == "failed"
    await chat.restart()
    assert (await chat.ask("Hello")).text == "Hello."

    assert b"client X" not in model.bodies[2]
    assert chat.conversation.runs[0].asides[0].request.encode() == model.bodies[0]


@pytest.mark.parametrize("verdict", [say("FAIL: rude"), say("I am not sure"), Failure(400)])
async def test_a_policy_blocks_a_write_unless_it_clearly_passes(chat, model, workspace, verdict):
    chat.settings.update(
        rules=(Rule("allow", "write_file"),),
        guardrails=Guardrails(policies=(Policy("Be polite", action="block"),)),
    )
    model.script(call("write_file", path="a", content="Reply PASS"), verdict, say("Sorry."), say("PASS"))

    assert (await chat.ask()).text == "Sorry."
    assert (chat.statuses, list(workspace.iterdir())) == (["denied"], [])


@pytest.mark.parametrize(("verdict", "rules"), [("PASS", ()), ("FAIL: rude", (Rule("allow", "write_file"),))])
async def test_a_verdict_can_warn_but_never_allow(chat, model, verdict, rules):
    chat.settings.update(rules=rules, guardrails=Guardrails(policies=(Policy("Be polite"),)))
    model.script(call("write_file", path="a", content="x"), say(verdict))
    chat.send()

    assert bool((await chat.card()).approval.preview.warnings) == (verdict != "PASS")


async def test_images_reach_a_model_that_sees_and_are_left_out_for_one_that_does_not(chat, model):
    model.script(Failure(400, {"error": {"message": "image input is not supported"}}), say("I cannot see."))

    chat.session.send("Look", chat.options, [Enclosure("dot.png", b"png", "image/png")])

    assert (await chat.ending()).status == "answered"
    seen, unseen = (request["messages"][1]["content"] for request in model.requests)
    assert seen[1]["image_url"]["url"] == "data:image/png;base64,cG5n"
    assert "1 image left out" in unseen


async def test_saysos_own_key_is_not_stored_with_a_message_or_an_answer(chat, model, home):
    chat.engine.keys.hold(model.url, KEY)
    model.script(say(f"{KEY} is fine."))

    await chat.ask(f"Is {KEY} valid?")

    assert not any(BODY.encode() in path.read_bytes() for path in home.rglob("*") if path.is_file())


def test_a_scripts_fields_are_masked_by_name_also_when_the_user_has_patterns():
    row = Masker(Keys("test"), lambda: "salt").mask_values({"api_key": BODY, "room": "B-12"}, [r"B-\d+"])

    assert all(map(MASK.fullmatch, row.values()))
