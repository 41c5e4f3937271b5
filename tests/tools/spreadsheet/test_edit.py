"""What is written is checked with openpyxl, which shares no code with the writing."""

import re
import time
from datetime import date, datetime

import openpyxl
import pytest
from openpyxl.chart import BarChart, Reference
from openpyxl.comments import Comment
from openpyxl.drawing.image import Image
from openpyxl.styles import Font
from openpyxl.workbook.defined_name import DefinedName
from openpyxl.worksheet.datavalidation import DataValidation
from openpyxl.worksheet.formula import ArrayFormula
from openpyxl.worksheet.table import Table

from sayso.tools.contract import ToolError
from sayso.tools.formats import read_document
from tests.support.documents import (
    make_image,
    make_locked_office_file,
    make_xlsx,
    parts_of,
    put_parts,
    replace_in_part,
)

SHEET = "xl/worksheets/sheet1.xml"
ORDERS = [["Item", "Count", "Due"], ["Tea", 2, date(2026, 1, 5)], ["Jam", 3, date(2026, 1, 6)]]


@pytest.fixture
def path(workspace):
    return make_xlsx(workspace / "a.xlsx", {"Orders": ORDERS, "Notes": [["Made-up data"]]})


async def edit(desk, *others, **sheet):
    arguments = {"path": "a.xlsx", "sheets": [{"name": "Orders", **sheet}, *others]}
    preview = (await desk.plan("edit_spreadsheet", **arguments)).preview
    await desk.call("edit_spreadsheet", **arguments)
    return preview


def furnish(path):
    book = openpyxl.load_workbook(path)
    orders, notes = book.worksheets
    chart = BarChart()
    chart.add_data(Reference(orders, 2, 1, 2, 3))
    notes.add_chart(chart, "D1")
    orders.add_image(Image(make_image(path.with_name("logo.png"))), "H1")
    orders["A2"].comment = Comment("Loose leaf", "Sample")
    orders.add_table(Table(displayName="Sales", ref="A1:C3"))
    orders.merge_cells("E1:F1")
    orders["G1"] = ArrayFormula("G1:G2", "=B2:B3*2")
    orders["B2"].font = orders["B3"].font = Font(italic=True)
    notes["B1"] = '=SUM(Orders!B2:B3)&"Orders!B2"&OldOrders!A1&[1]Orders!A1'
    notes.add_data_validation(DataValidation("list", formula1="orders!$A$2:$A$3", sqref="C1"))
    book.defined_names["Counts"] = DefinedName("Counts", attr_text="Orders!$B$2:$B$3")
    book.save(path)
    put_parts(path, {"xl/vbaProject.bin": b"macros", "xl/slicers/slicer1.xml": "<slicers/>"})


def with_results(path):
    """As if Excel had calculated every formula to be 7."""
    sheets = {name: xml for name, xml in parts_of(path).items() if name.startswith("xl/worksheets/sheet")}
    put_parts(path, {name: re.sub(rb"<v ?/>|<v></v>", b"<v>7</v>", xml) for name, xml in sheets.items()})


async def test_a_new_workbook_has_typed_cells_and_undo_removes_it(desk, workspace):
    row = ["007", 2.5, True, {"date": "2026-01-31"}, {"value": 0.2, "format": "0.0%"}, {"formula": "=B1*2"}]
    preview = await edit(desk, {"name": "Empty"}, append=[row])
    book = openpyxl.load_workbook(workspace / "a.xlsx")
    assert book.sheetnames == ["Orders", "Empty"]
    assert list(book.active.values) == [("007", 2.5, True, datetime(2026, 1, 31), 0.2, "=B1*2")]
    assert book.active["E1"].number_format == "0.0%"
    assert book.active.column_dimensions["D"].width > 11
    assert preview.summary == "Create a.xlsx"
    desk.undo()
    assert not list(workspace.iterdir())


async def test_the_card_shows_each_cell_and_undo_restores_the_bytes(desk, path):
    before = path.read_bytes()
    cells = {
        "A2": "Tea",
        "b2": 5,
        "C2": None,
        "A3": "12",
        "B3": {"format": "0.00"},
        "D3": {"formula": "B3*2"},
    }
    preview = await edit(desk, cells=cells)
    assert (preview.shape, preview.undoable, preview.warnings) == ("table", True, ())
    assert preview.table.columns == ("Sheet", "Cell", "Before", "After")
    assert preview.table.rows == (
        ("Orders", "B2", "2", "5"),
        ("Orders", "C2", "2026-01-05", ""),
        ("Orders", "A3", "Jam", '"12" (text)'),
        ("Orders", "B3", "3 [format General]", "3 [format 0.00]"),
        ("Orders", "D3", "", "=B3*2"),
    )
    assert preview.text.startswith("Orders!B2: 2 → 5\nOrders!C2: 2026-01-05 → (empty)\n")
    desk.undo()
    assert path.read_bytes() == before


async def test_the_fingerprint_follows_the_file_and_not_the_clock(desk, path, monkeypatch):
    async def fingerprint(name):
        plan = await desk.plan("edit_spreadsheet", path=name, sheets=[{"name": "Orders", "cells": {"B2": 9}}])
        return plan.preview.fingerprint

    first = [await fingerprint("a.xlsx"), await fingerprint("new.xlsx")]
    monkeypatch.setattr(time, "time", lambda: 2e9)
    assert [await fingerprint("a.xlsx"), await fingerprint("new.xlsx")] == first
    make_xlsx(path, {"Orders": [["Other"]]})
    assert await fingerprint("a.xlsx") != first[0]


async def test_everything_else_keeps_its_bytes(desk, path):
    furnish(path)
    before = parts_of(path)
    await edit(desk, cells={"A3": "Honey"})
    after = parts_of(path)
    assert list(after) == list(before)
    changed = {name for name in before if before[name] != after[name]}
    assert changed == {SHEET, "xl/workbook.xml"}
    assert before[SHEET].partition(b"</sheetData>")[2] == after[SHEET].partition(b"</sheetData>")[2]


async def test_appended_rows_continue_the_table_and_its_look(desk, path):
    furnish(path)
    replace_in_part(path, SHEET, "</sheetData>", '<row r="90"><c r="A90" s="1"/></row></sheetData>')
    await edit(desk, append=[["Oats", 4, {"date": "2026-02-01"}], ["Rice", 5]])
    sheet = openpyxl.load_workbook(path)["Orders"]
    assert [cell.value for cell in sheet[4][:3]] == ["Oats", 4, datetime(2026, 2, 1)]
    assert sheet["B5"].font.italic and not sheet["A5"].font.italic
    assert sheet.tables["Sales"].ref == "A1:C5"
    assert re.findall(r'<row r="(\d+)"', parts_of(path)[SHEET].decode()) == ["1", "2", "3", "4", "5", "90"]


async def test_a_renamed_sheet_is_followed_by_all_that_refers_to_it(desk, path):
    furnish(path)
    await edit(desk, {"name": "Later", "new": True, "cells": {"A1": 1}}, rename_to="Jo's <list>")
    book = openpyxl.load_workbook(path)
    new = "'Jo''s <list>'!"
    assert book.sheetnames == ["Jo's <list>", "Notes", "Later"]
    assert book["Notes"]["B1"].value == f'=SUM({new}B2:B3)&"Orders!B2"&OldOrders!A1&[1]Orders!A1'
    assert book["Notes"].data_validations.dataValidation[0].formula1 == f"{new}$A$2:$A$3"
    assert book.defined_names["Counts"].attr_text == f"{new}$B$2:$B$3"
    assert b"'Jo''s &lt;list&gt;'!$B$1:$B$3" in parts_of(path)["xl/charts/chart1.xml"]


@pytest.mark.parametrize("text", ["=1+1", "+44 20", "@all", " a\tb\n<c> ", "_x0041_", "bell\a", "#N/A", "😀"])
async def test_text_stays_text(desk, path, text):
    await edit(desk, {"name": "New", "new": True, "cells": {"A1": text}})
    assert openpyxl.load_workbook(path)["New"]["A1"].data_type == "s"
    assert read_document(path)[2].text.removeprefix("row,A\n1,").strip('"') == text


async def test_only_outdated_results_are_dropped(desk, path):
    outdated = ["=B1+1", "=SUM(Orders!B:B)", "=SUM(Counts)", "=SUM(Sales[Count])", '=INDIRECT("A1")']
    outdated += ["=SUM(Orders:Notes!B2)", "=SUM(Orders!A1:INDEX(Orders!C:C,3))", "='Orders'!$A$2:$C$2"]
    furnish(path)
    book = openpyxl.load_workbook(path)
    book["Notes"].append(outdated)
    book["Notes"].append(["=Orders!B3", "=LOG10(A3)", '="Orders!B2"'])
    book["Orders"]["G2"] = 6
    book.save(path)
    with_results(path)
    preview = await edit(desk, cells={"B2": 10})
    results = openpyxl.load_workbook(path, data_only=True)
    assert [cell.value for cell in results["Notes"][2]] == [None] * len(outdated)
    assert [cell.value for cell in results["Notes"][3][:3]] == [7, 7, 7]
    assert results["Orders"]["G2"].value is None
    assert "10 formulas" in preview.warnings[0]
    assert results.calculation.fullCalcOnLoad


async def test_overwriting_the_first_of_a_filled_down_formula_keeps_the_others(desk, path):
    make_xlsx(path, {"Orders": [[1, "=X1"], [2, "=X2"], [3, "=X3"]]})
    with_results(path)
    replace_in_part(path, SHEET, "<f>X1</f>", '<f t="shared" ref="B1:B3" si="0">A1*2</f>')
    for old in ("<f>X2</f>", "<f>X3</f>"):
        replace_in_part(path, SHEET, old, '<f t="shared" si="0"/>')
    await edit(desk, cells={"A2": 9})
    assert read_document(path)[0].text == "row,A,B\n1,1,7\n2,9,=A2*2 [not calculated]\n3,3,7"
    await edit(desk, cells={"B1": 0})
    assert [cell.value for cell in openpyxl.load_workbook(path).active["B"]] == [0, "=A2*2", "=A3*2"]


@pytest.mark.parametrize(
    "formula",
    [
        '=IF(A1<>"",-B2%*1.5E+3,"a""b;(")',
        "=SUM(Notes!A:A, 2:3, {1,2;3,-4}) >= .5",
        "=SUM(Sales[[#This Row],[Count]])+TODAY()-VLOOKUP(A1,$A$1:B2,2,)",
        '=XLOOKUP(A1,A:A,B:B,#N/A)&STDEV.S(B:B)&"IFS("',
    ],
)
async def test_formulas_show_as_they_were_given(desk, path, formula):
    assert (await edit(desk, cells={"E5": {"formula": formula}})).table.rows[0][3] == formula
    stored = formula.replace("XLOOKUP", "_xlfn.XLOOKUP").replace("STDEV", "_xlfn.STDEV")
    assert openpyxl.load_workbook(path)["Orders"]["E5"].value == stored


@pytest.mark.parametrize(
    ("sheet", "message"),
    [
        ({"name": "Order", "cells": {"A1": 1}}, "no sheet Order, only: Orders, Notes"),
        ({"new": True}, "already"),
        ({"rename_to": "notes"}, "already"),
        ({"rename_to": "a/b"}, "31 characters"),
        ({"cells": {"A2": "Tea"}}, "changes nothing"),
        ({"cells": {"A0": 1}}, "not a cell"),
        ({"cells": {"XFE1": 1}}, "not a cell"),
        ({"cells": {"A:A": 1}}, "200,000 cells"),
        ({"cells": {"F1": 1}}, "Orders!F1: It is merged into E1:F1"),
        ({"cells": {"G2": 1}}, "array formula"),
        ({"cells": {"A1": "Thing"}}, "column of table Sales"),
        ({"cells": {"A9": 1234567890123456789}}, "15 digits"),
        ({"cells": {"A9": "x" * 32_768}}, "32,767"),
        ({"cells": {"A9": {"date": "01/02/2026"}}}, "like 2026-01-31"),
        ({"cells": {"A9": {"value": 1, "formula": "=1"}}}, "only one"),
        ({"cells": {"A9": {"format": "percent"}}}, "Excel code"),
        ({"cells": {"A9": {"formula": "=SUM(A1;A2)"}}}, "commas"),
        ({"cells": {"A9": {"formula": "=SUM(A1"}}}, "not a valid formula"),
        ({"cells": {"A9": {"formula": "=A1+"}}}, "not a valid formula"),
        ({"cells": {"A9": {"formula": "=Gone!A1"}}}, "no sheet of this workbook"),
        ({"cells": {"A9": {"formula": "=UNIQUE(A1:A3)"}}}, "UNIQUE cannot be written"),
    ],
)
async def test_a_bad_edit_is_refused_and_changes_nothing(desk, path, sheet, message):
    furnish(path)
    before = path.read_bytes()
    with pytest.raises(ToolError, match=message):
        await edit(desk, **sheet)
    assert path.read_bytes() == before


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda path: path.with_name("~$a.xlsx").touch(), "open in Excel"),
        (lambda path: path.with_name(".~lock.a.xlsx#").touch(), "open in LibreOffice"),
        (make_locked_office_file, "a.xlsx is encrypted"),
        (lambda path: path.write_bytes(path.read_bytes()[:900]), "a.xlsx is damaged"),
        (lambda path: path.write_bytes(b""), "a.xlsx is damaged"),
        (lambda path: put_parts(path, {SHEET: "<worksheet>"}), "a.xlsx is damaged"),
    ],
)
async def test_a_workbook_that_cannot_be_edited_says_why(desk, path, spoil, message):
    spoil(path)
    with pytest.raises(ToolError, match=message):
        await edit(desk, cells={"A1": 1})
