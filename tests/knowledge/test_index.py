import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from sayso.knowledge.search.index import Index
from sayso.knowledge.search.model import DIMENSIONS
from sayso.knowledge.search.ranking import Query
from sayso.knowledge.search.store import Entry, Store

TEXTS = {
    "weather": "Get the weather forecast for a city.",
    "mail": "Send an email to a list of recipients.",
    "code": "readFile and YouTube helpers",
    "zh": "查询城市的天气预报",
    "ja": "カレンダーに予定を追加します",
    "ko": "데이터베이스에서 주문을 검색합니다",
    "th": "จองตั๋วเครื่องบิน",
    "hi": "मौसम की जानकारी",
    "ru": "Удаляет файлы из корзины",
    "de": "Erstellt Rechnungen für die Straße",
    "fr": "Réserver un hôtel",
    "ar": "إِرْسَال رسالة",
}


async def filled(embedder, **keywords):
    index = Index(embedder, **keywords)
    await index.change([Entry(key, text) for key, text in TEXTS.items()])
    return index


async def keys(index, query, **keywords):
    return [hit.key for hit in await index.search(query, 5, **keywords)]


@pytest.mark.parametrize(
    ("query", "key"),
    [
        ("Are there any FORECASTS?", "weather"),
        ("ｅｍａｉｌ", "mail"),
        ("file", "code"),
        ("youtube", "code"),
        ("明天北京天气怎么样", "zh"),
        ("明日の予定は", "ja"),
        ("주문 찾아줘", "ko"),
        ("อยากจองตั๋ว", "th"),
        ("आज मौसम कैसा है", "hi"),
        ("удалить файл", "ru"),
        ("eine Rechnung", "de"),
        ("STRASSE", "de"),
        ("hotel", "fr"),
        ("ارسال", "ar"),
        ('weather" OR NEAR( * -', "weather"),
    ],
)
async def test_keywords_carry_any_language(embedder, query, key):
    assert await keys(await filled(embedder), query) == [key]


@pytest.mark.parametrize("query", ["", "what is it?", "zebra", "?!", "\0\ud800"])
async def test_nothing_is_found_for_nothing(embedder, query):
    assert await keys(await filled(embedder), query) == []
    assert await keys(Index(embedder), query) == []


@given(st.text())
def test_any_text_is_found_by_its_own_words(text):
    store = Store(None)
    store.change([Entry("it", text)], ())
    terms = Query(text).terms
    assert store.score(terms, [], None).share[0] == pytest.approx(1 if terms else 0)


async def test_entries_are_replaced_and_removed_and_outlast_the_process(embedder, tmp_path):
    index = await filled(embedder, path=tmp_path / "index.db")
    await index.change(
        [Entry("mail", "Post a letter."), Entry("new", "Water the plants.")], remove=["weather"]
    )
    await index.close()

    index = Index(embedder, tmp_path / "index.db")
    assert await keys(index, "email forecast") == []
    assert sorted(await keys(index, "letters plants")) == ["mail", "new"]
    await index.close()


async def test_the_filter_comes_before_the_ranking(embedder):
    index = Index(embedder)
    await index.change([Entry("mine", "An invoice, among many other things", scope="home")])
    alone = await index.search("invoice", 1, scopes=["home"])
    await index.change([Entry(str(number), "invoice", scope="work") for number in range(100)])

    assert await index.search("invoice", 1, scopes=["home"]) == alone
    assert (alone[0].key, alone[0].relevance) == ("mine", 1)
    assert await keys(index, "invoice", scopes=["elsewhere"]) == []


@pytest.mark.parametrize("catalog", [False, True])
async def test_meaning_finds_what_shares_no_word_and_tells_when_nothing_fits(embeddings, home, catalog):
    index = await filled(embeddings, catalog=catalog)

    best, *_ = await index.search("Will it rain in Oslo tomorrow?", 5)
    unrelated = await index.search("Who painted the Mona Lisa?", 5)

    assert best.key == "weather"
    assert best.relevance > 0.3 > max(hit.relevance for hit in unrelated)
    assert await keys(index, "明天北京天气怎么样") == ["zh"]  # the model would only add noise
    assert ((home / "vectors.db").stat().st_size > 20_000) == catalog


async def test_purge_leaves_no_word_of_what_was_removed_or_replaced(embedder, tmp_path):
    folder = tmp_path / "index"
    folder.mkdir()
    index, other = Index(embedder, folder / "index.db"), Index(embedder, folder / "index.db")
    for number in range(60):
        await index.change(
            [Entry(f"{number}.{n}", f"{'gone' if n else 'kept'}q{number}x " * 40) for n in range(3)]
        )
    assert await keys(other, "goneq7x")

    await index.change([Entry(f"{n}.1", "new") for n in range(60)], remove=[f"{n}.2" for n in range(60)])
    await index.purge()

    assert not [path.name for path in folder.iterdir() if b"gone" in path.read_bytes()]
    assert await keys(other, "goneq7x keptq7x") == ["7.0"]
    await index.close()
    await other.close()


def test_two_stores_on_one_file_keep_each_other_s_entries_and_vectors(tmp_path):
    first, second = Store(tmp_path / "index.db"), Store(tmp_path / "index.db")
    first.change([Entry("a", "apples")], ())
    second.change([Entry("b", "pears")], ())
    second.set_vectors(second.lacking_vectors(9), np.ones((2, DIMENSIONS)))

    first.change([Entry("c", "pears"), Entry("d", "plums")], remove=["b"])

    assert first.vector_counts() == second.vector_counts() == (2, 3)
    assert list(second.lacking_vectors(9).values()) == ["plums"]
