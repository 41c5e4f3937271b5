import docx

from sayso.tools.formats import read_document
from tests.support.documents import make_docx, put_parts, replace_in_part

W = 'xmlns:w="http://schemas.openxmlformats.org/wordprocessingml/2006/main"'


def run(text):
    return f'<w:r><w:t xml:space="preserve">{text}</w:t></w:r>'


def with_body(tmp_path, body):
    return replace_in_part(make_docx(tmp_path / "a.docx"), "word/document.xml", "<w:body>", f"<w:body>{body}")


def parts(path):
    return [(part.label, part.text) for part in read_document(path)]


def test_headings_name_the_parts_and_tables_stay_in_place(tmp_path):
    blocks = ["Intro", "# Fees", [["Plan", "Price"], ["Basic", 5]], "Per month.", "## Refunds", "None."]
    assert parts(make_docx(tmp_path / "renamed.doc", *blocks, header="Sample", footer="Draft")) == [
        ("header", "Sample"),
        ("", "Intro"),
        ("Fees", "# Fees\n| Plan | Price |\n| Basic | 5 |\nPer month."),
        ("Refunds", "## Refunds\nNone."),
        ("footer", "Draft"),
    ]


def test_tracked_changes_read_as_accepted(tmp_path):
    body = f"""<w:p>{run("Pay in ")}<w:del><w:r><w:tab/><w:delText>30</w:delText></w:r></w:del>
        <w:ins>{run("14")}</w:ins><w:moveFrom>{run(" moved")}</w:moveFrom>
        <w:r><w:instrText>PAGE</w:instrText></w:r>
        <w:sdt><w:sdtContent>{run(" days")}</w:sdtContent></w:sdt></w:p>
        <w:tbl><w:tr><w:trPr><w:del/></w:trPr><w:tc><w:p>{run("gone")}</w:p></w:tc></w:tr></w:tbl>"""
    assert parts(with_body(tmp_path, body)) == [("", "Pay in 14 days")]


def test_a_text_box_is_read_once_and_a_footnote_after_the_body(tmp_path):
    box = f"<w:txbxContent><w:p>{run('Boxed')}</w:p></w:txbxContent>"
    twice = f"""<mc:AlternateContent><mc:Choice>{box}</mc:Choice>
        <mc:Fallback>{box}</mc:Fallback></mc:AlternateContent>"""
    path = with_body(tmp_path, f'<w:p>{run("Claim")}<w:r><w:footnoteReference w:id="7"/>{twice}</w:r></w:p>')
    note = f'<w:footnotes {W}><w:footnote w:id="7"><w:p>{run("Source")}</w:p></w:footnote></w:footnotes>'
    put_parts(path, {"word/footnotes.xml": note})
    link = '<Relationship Id="n" Type="x/footnotes" Target="footnotes.xml"/></Relationships>'
    replace_in_part(path, "word/_rels/document.xml.rels", "</Relationships>", link)
    assert parts(path) == [("", "Claim[^1]\nBoxed"), ("footnotes", "[^1]: Source")]


def test_clauses_have_the_numbers_that_word_shows(tmp_path):
    levels = [("decimal", "%1."), ("decimal", "%1.%2"), ("lowerRoman", "(%3)")]
    design = "".join(
        f'<w:lvl w:ilvl="{depth}"><w:numFmt w:val="{style}"/><w:lvlText w:val="{text}"/></w:lvl>'
        for depth, (style, text) in enumerate(levels)
    )
    clause = '<w:p><w:pPr><w:numPr><w:ilvl w:val="{}"/><w:numId w:val="1"/></w:numPr></w:pPr>{}</w:p>'
    path = with_body(tmp_path, "".join(clause.format(depth, run("x")) for depth in (0, 1, 1, 2, 2, 0, 1)))
    numbering = f"""<w:numbering {W}><w:abstractNum w:abstractNumId="0">{design}</w:abstractNum>
        <w:num w:numId="1"><w:abstractNumId w:val="0"/></w:num></w:numbering>"""
    put_parts(path, {"word/numbering.xml": numbering})
    assert parts(path) == [("", "1. x\n1.1 x\n1.2 x\n(i) x\n(ii) x\n2. x\n2.1 x")]


def test_lists_by_style_and_raised_digits(tmp_path):
    document = docx.Document()
    document.add_paragraph("One", "List Number")
    document.add_paragraph("10", "List Bullet").add_run("2").font.superscript = True
    document.save(tmp_path / "a.docx")
    assert parts(tmp_path / "a.docx") == [("", "1. One\n- 10^2")]
    lifted = '<w:r><w:rPr><w:position w:val="8"/></w:rPr><w:t>2</w:t></w:r>'
    assert parts(with_body(tmp_path, f"<w:p>{run('10')}{lifted}</w:p>")) == [("", "10^2")]


def test_what_is_struck_out_does_not_read_as_standing(tmp_path):
    def styled(style, text):
        return f"<w:r><w:rPr>{style}</w:rPr><w:t>{text}</w:t></w:r>"

    struck = styled("<w:strike/>", "3") + styled("<w:dstrike/>", "0")
    standing = styled('<w:strike w:val="0"/>', "14")
    body = f"<w:p>{run('Pay in ')}{struck}{standing}{run(' days')}</w:p>"

    assert parts(with_body(tmp_path, body)) == [("", "Pay in ~~30~~14 days")]
