import zipfile
from datetime import date, datetime, time, timedelta

import pytest

from sayso.tools.formats import Unreadable, grid, read_document
from tests.support.documents import make_locked_office_file, make_xlsx, put_parts, replace_in_part

SHEET = "xl/worksheets/sheet1.xml"


@pytest.mark.parametrize(
    ("value", "code", "shown"),
    [
        (3.0, "General", "3"),
        (0.1 + 0.2, "General", "0.3"),
        (1234.567, "#,##0.00;[Red]-#,##0.00", "1234.567"),
        (4_111_111_111_111_110, "0", "4111111111111110"),
        (0.07, "0%", "7%"),
        (0.125, "0.0%", "12.5%"),
        (5, '0"%" \\d', "5"),
        (1500, "0.00E+00", "1500"),
        (123, "00000", "00123"),
        (9.5, "#,##0.00 [$€-407]", "9.5 €"),
        (9.5, '"£"0.00', "9.5 £"),
        (date(2026, 2, 1), "[$-409]d mmm yy", "2026-02-01"),
        (date(2026, 2, 1), "mm-dd-yy", "2026-02-01"),
        (datetime(2026, 2, 1, 9, 30), "d/m/yy h:mm", "2026-02-01 09:30"),
        (time(9, 5, 7), "h:mm:ss AM/PM", "09:05:07"),
        (timedelta(hours=37.5), "[h]:mm", "37:30"),
        (True, "General", "TRUE"),
        ("#DIV/0!", "General", "#DIV/0!"),
        ('a, "b"\nc', "General", '"a, ""b""\nc"'),
        ("=B1+1", "General", "=B1+1 [not calculated]"),
    ],
)
def test_a_cell_reads_as_it_is_meant(tmp_path, value, code, shown):
    path = make_xlsx(tmp_path / "a.xlsx", {"S": [[value]]}, {"A1": code})
    assert read_document(path)[0].text == f"row,A\n1,{shown}"


def test_sheets_keep_their_addresses_and_name_their_header(tmp_path):
    rows = [["Made-up orders"], [], ["Item", None, "Count"], ["Tea", None, 2]]
    path = make_xlsx(tmp_path / "renamed.xls", {"Orders": rows, "Old": [[1]]})
    replace_in_part(path, "xl/workbook.xml", 'sheetId="2" state="visible"', 'sheetId="2" state="hidden"')
    orders, old = read_document(path)
    assert orders.text == "row,A,C\n1,Made-up orders,\n3,Item,Count\n4,Tea,2"
    assert (orders.label, orders.header, old.label) == ("sheet Orders", "3,Item,Count", "sheet Old (hidden)")


def test_a_cell_in_the_far_corner_costs_nothing(tmp_path):
    path = make_xlsx(tmp_path / "a.xlsx", {"S": [[1]]})
    far = '<row r="1048576"><c r="XFD1048576"><v>2</v></c></row></sheetData>'
    replace_in_part(path, SHEET, "</sheetData>", far)
    assert read_document(path)[0].text == "row,A,XFD\n1,1,\n1048576,,2"


def test_cells_without_addresses_are_counted_and_an_empty_result_is_empty(tmp_path):
    path = make_xlsx(tmp_path / "a.xlsx", {"S": [[1]]})
    row = '<row><c/><c><v>2</v></c><c t="str"><f>""</f><v></v></c></row></sheetData>'
    replace_in_part(path, SHEET, "</sheetData>", row)
    assert read_document(path)[0].text == "row,A,B\n1,1,\n2,,2"


def test_dates_follow_the_workbooks_calendar(tmp_path):
    path = make_xlsx(tmp_path / "a.xlsx", {"S": [[366]]}, {"A1": "yyyy-mm-dd"})
    replace_in_part(path, "xl/workbook.xml", "<workbookPr", '<workbookPr date1904="1"')
    assert read_document(path)[0].text.endswith("1905-01-01")


def test_an_opendocument_sheet_reads_like_an_excel_one(tmp_path):
    names = " ".join(
        f'xmlns:{short}="urn:oasis:names:tc:opendocument:xmlns:{name}:1.0"'
        for short, name in {"o": "office", "t": "table", "x": "text"}.items()
    )
    content = f"""<o:document-content {names}><t:table t:name="Plan">
        <t:table-row t:number-rows-repeated="2"><t:table-cell t:number-columns-repeated="999"/></t:table-row>
        <t:table-row>
          <t:table-cell o:value-type="percentage" o:value="0.5" t:number-columns-repeated="2"/>
          <t:table-cell o:value-type="date" o:date-value="2026-02-01"/>
          <t:table-cell o:value-type="time" o:time-value="PT09H30M00S"/>
          <t:table-cell><o:annotation><x:p>no</x:p></o:annotation><x:p>a<x:s x:c="2"/>b</x:p></t:table-cell>
          <t:table-cell t:formula="of:=1+1"/>
          <t:table-cell o:value-type="float" o:value="1"><x:p>TRUE</x:p></t:table-cell>
          <t:table-cell o:value-type="float" o:value="9.5"><x:p>9,50 €</x:p></t:table-cell>
        </t:table-row>
        <t:table-row t:number-rows-repeated="1048573"><t:table-cell/></t:table-row>
        </t:table></o:document-content>"""
    parts = {"mimetype": "application/vnd.oasis.opendocument.spreadsheet", "content.xml": content}
    (sheet,) = read_document(put_parts(tmp_path / "a.ods", parts))
    assert sheet.label == "sheet Plan"
    assert (
        sheet.text == "row,A,B,C,D,E,F,G,H\n3,50%,50%,2026-02-01,09:30,a  b,=1+1 [not calculated],TRUE,9.5 €"
    )


def test_an_old_workbook_reads_like_a_new_one(tmp_path):
    import xlwt

    book = xlwt.Workbook()
    sheet = book.add_sheet("Old")
    for column, (value, code) in enumerate([("Café", "General"), (0.5, "0%"), (date(2026, 2, 1), "d/m/yy")]):
        sheet.write(1, column, value, xlwt.easyxf(num_format_str=code))
    book.save(str(tmp_path / "a.xls"))
    assert read_document(tmp_path / "a.xls")[0].text == "row,A,B,C\n2,Café,50%,2026-02-01"


def bomb(path):
    with zipfile.ZipFile(path, "a", zipfile.ZIP_DEFLATED) as package:
        package.writestr("xl/padding.xml", bytes(30_000_000))


@pytest.mark.parametrize(
    ("spoil", "problem"),
    [
        (make_locked_office_file, "encrypted"),
        (bomb, "too large"),
        (lambda path: path.write_bytes(path.read_bytes()[:-50]), "damaged"),
        (lambda path: replace_in_part(path, SHEET, "</sheetData>", ""), "damaged"),
        (lambda path: replace_in_part(path, SHEET, "<v>1</v>", "<v>one</v>"), "damaged"),
        (lambda path: (path.unlink(), put_parts(path, {"notes.txt": "Hello"})), "binary"),
    ],
)
def test_an_unreadable_workbook_says_why(tmp_path, spoil, problem):
    spoil(make_xlsx(tmp_path / "a.xlsx", {"S": [[1]]}))
    with pytest.raises(Unreadable, match=f"^{problem}: "):
        read_document(tmp_path / "a.xlsx")


def test_cells_are_counted_over_all_sheets(tmp_path, monkeypatch):
    monkeypatch.setattr(grid, "CELL_LIMIT", 3)
    with pytest.raises(Unreadable, match="over 3 filled cells"):
        read_document(make_xlsx(tmp_path / "a.xlsx", {"A": [[1, 2]], "B": [[3, 4]]}))
