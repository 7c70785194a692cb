"""Workbooks as an office would save them."""

import openpyxl


def workbook(path, **sheets):
    """Each keyword is a sheet's title, with its rows."""
    book = openpyxl.Workbook()
    book.remove(book.active)
    for title, rows in sheets.items():
        sheet = book.create_sheet(title)
        for row in rows:
            sheet.append(row)
    book.save(path)
    return path
