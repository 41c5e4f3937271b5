"""Small real PDF, Word, Excel and image files. Each function writes `path` and returns it."""

import zipfile


def make_pdf(path, *pages, rotate=0, field=None):
    """A page is its text (Latin-1, a line to a line), or None for a scan. `field` fills a form on each."""
    objects = ["", "", "<</Type/Font/Subtype/Type1/BaseFont/Helvetica/Encoding/WinAnsiEncoding>>"]

    def add(body):
        objects.append(body)
        return f"{len(objects)} 0 R"

    def stream(content):
        return add(f"<</Length {len(content)}>>\nstream\n{content}\nendstream")

    kids, fields = [], []
    for text in pages:
        if text is None:
            content = "612 0 0 792 0 0 cm BI /W 2 /H 1 /BPC 8 /CS /G /F /AHx ID 80c0> EI"
        else:
            escaped = text.replace("\\", "\\\\").replace("(", "\\(").replace(")", "\\)")
            lines = " ".join(f"({line}) Tj T*" for line in escaped.split("\n")) if text else ""
            content = f"BT /F1 12 Tf 14 TL 72 720 Td {lines} ET"
        widget = ""
        if field:
            widget = add(
                f"<</Type/Annot/Subtype/Widget/FT/Tx/F 4/T(f{len(kids)})/V({field})"
                "/Rect[72 600 300 620]/DA(/F1 12 Tf 0 g)>>"
            )
            fields.append(widget)
        kids.append(
            add(
                f"<</Type/Page/Parent 2 0 R/MediaBox[0 0 612 792]/Rotate {rotate}/Annots[{widget}]"
                f"/Resources<</Font<</F1 3 0 R>>>>/Contents {stream(content)}>>"
            )
        )
    form = f"/AcroForm<</Fields[{' '.join(fields)}]/DR<</Font<</F1 3 0 R>>>>>>" if field else ""
    objects[0] = f"<</Type/Catalog/Pages 2 0 R{form}>>"
    objects[1] = f"<</Type/Pages/Count {len(kids)}/Kids[{' '.join(kids)}]>>"
    data, table = "%PDF-1.4\n", f"xref\n0 {len(objects) + 1}\n0000000000 65535 f \n"
    for number, body in enumerate(objects, 1):
        table += f"{len(data):010} 00000 n \n"
        data += f"{number} 0 obj\n{body}\nendobj\n"
    trailer = f"trailer\n<</Size {len(objects) + 1}/Root 1 0 R>>\nstartxref\n{len(data)}\n%%EOF\n"
    path.write_bytes((data + table + trailer).encode("latin-1"))
    return path


def make_locked_pdf(path):
    """One that asks for a password."""
    lock = f"/Encrypt<</Filter/Standard/V 1/R 2/P -4/O<{'ab' * 32}>/U<{'cd' * 32}>>>/ID[<01><01>]/Root"
    path.write_bytes(make_pdf(path, "Secret").read_bytes().replace(b"/Root", lock.encode()))
    return path


def make_locked_office_file(path):
    """The signature and stream name by which an encrypted .docx or .xlsx is told. Nothing is inside."""
    path.write_bytes(
        bytes.fromhex("d0cf11e0a1b11ae1").ljust(1024, b"\0") + "EncryptedPackage\0".encode("utf-16-le")
    )
    return path


def make_docx(path, *blocks, header="", footer=""):
    """A block is a paragraph, a "# Heading", or a table as a list of rows."""
    import docx

    document = docx.Document()
    for block in blocks:
        if not isinstance(block, str):
            table = document.add_table(0, len(block[0]))
            for row in block:
                for cell, text in zip(table.add_row().cells, row, strict=True):
                    cell.text = str(text)
        elif block.startswith("#"):
            marks, _, title = block.partition(" ")
            document.add_heading(title, len(marks))
        else:
            document.add_paragraph(block)
    if header:
        document.sections[0].header.paragraphs[0].text = header
    if footer:
        document.sections[0].footer.paragraphs[0].text = footer
    document.save(path)
    return path


def make_xlsx(path, sheets, formats=None):
    """`sheets` maps names to lists of rows. `formats` maps cells of the first, such as "B2", to formats."""
    import openpyxl

    book = openpyxl.Workbook()
    book.remove(book.active)
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    for address, code in (formats or {}).items():
        book.worksheets[0][address].number_format = code
    book.save(path)
    return path


def make_image(path, size=(40, 30), colour="teal"):
    from PIL import Image

    Image.new("RGB", size, colour).save(path)
    return path


def parts_of(path):
    with zipfile.ZipFile(path) as package:
        return {name: package.read(name) for name in package.namelist()}


def put_parts(path, parts):
    """Add or replace parts of a zip, for what the libraries above cannot write."""
    parts = (parts_of(path) if path.exists() else {}) | parts
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as package:
        for name, content in parts.items():
            package.writestr(name, content)
    return path


def replace_in_part(path, name, old, new):
    text = parts_of(path)[name].decode()
    assert old in text, text
    return put_parts(path, {name: text.replace(old, new, 1)})
