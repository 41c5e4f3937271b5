"""edit_spreadsheet. A workbook is patched in place, so what Sayso does not understand stays as it is."""
