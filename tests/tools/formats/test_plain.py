from pathlib import Path

import pytest

from sayso.tools.formats import Unreadable, is_supported, read_document


def read(tmp_path, name, content):
    (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
    return read_document(tmp_path / name)


def test_markdown_is_split_at_headings_outside_code(tmp_path):
    text = "Intro\n# C# notes #\n```\n# comment\n```\nNext\n====\nEnd"
    document = read(tmp_path, "a.md", text.replace("\n", "\r\n").encode("utf-8-sig"))
    assert [part.label for part in document] == ["", "C# notes", "Next"]
    assert "\n".join(part.text for part in document) == text


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16", "cp1252"])
@pytest.mark.parametrize("separator", ",;\t")
def test_a_table_names_its_header_below_a_title(tmp_path, encoding, separator):
    text = 'Made-up orders||\n\nItem|Count|Note\nCafé|2|"a, b; c"\n'.replace("|", separator)
    (part,) = read(tmp_path, "a.csv", text.encode(encoding))
    assert (part.text, part.header) == (text, separator.join(["Item", "Count", "Note"]))


def test_a_page_loses_no_text(tmp_path):
    page = """<title>Shop</title><style>p{}</style><nav>Menu</nav><h1><a>Fees</a></h1>
        <p>Tea &amp; <b>j</b>am<br>10<sup>2</sup><script>hidden()</script>
        <table><tr><td><p>A</p><td>B<tr><td><td>2</table><pre>x\n  y</pre>
        <img alt="Logo"><footer>Small print</footer></html>After"""
    assert [(part.label, part.text) for part in read(tmp_path, "a.html", page)] == [
        ("", "Shop\nMenu"),
        ("Fees", "# Fees\nTea & jam\n10^2\n| A | B |\n| | 2 |\nx\n  y\nLogo\nSmall print\nAfter"),
    ]
    assert read(tmp_path, "deep.html", "<div>" * 5000 + "Deep")[0].text == "Deep"


def test_a_page_is_believed_about_its_code_page_unless_it_is_unicode(tmp_path):
    page = '<meta charset="koi8-r"><p>Привет, мир'
    for encoding in ("koi8-r", "utf-8"):
        assert read(tmp_path, "a.html", page.encode(encoding))[0].text == "Привет, мир"


def test_exports_that_only_call_themselves_xls_are_read(tmp_path):
    assert read(tmp_path, "a.xls", "<table><tr><td>1<td>2</table>")[0].text == "| 1 | 2 |"
    assert read(tmp_path, "b.xls", "a\tb\n1\t2\n")[0].header == "a\tb"


def test_binary_is_refused_and_an_empty_text_has_no_parts(tmp_path):
    assert len(read(tmp_path, "a.txt", "")) == 0
    with pytest.raises(Unreadable, match=r"^binary: it holds NUL bytes"):
        read(tmp_path, "a.txt", bytes(100))


def test_a_scan_takes_documents_but_not_their_lock_files():
    names = ["a.PDF", "a.py", "README", "~$a.docx", "._a.pdf", "a.png", ".env"]
    assert [name for name in names if is_supported(Path(name))] == names[:3]
