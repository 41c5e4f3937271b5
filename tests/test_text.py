from sayso.text import visible, visible_line


def test_hidden_characters_are_spelled_out_and_ordinary_ones_kept():
    assert visible("a\u202eb\x1b[2J\r\u200b\U000e0041\u3164") == (
        "a<U+202E>b<U+001B>[2J<U+000D><U+200B><U+E0041><U+3164>"
    )
    assert visible("naïve 日本語 שלום ❤️\n\t") == "naïve 日本語 שלום ❤️\n\t"
    assert visible_line("a\nb") == "a<U+000A>b"
