"""Excel and OpenDocument workbooks: each visible sheet is a table."""

from collections.abc import Iterator

from python_calamine import CalamineError, CalamineSheet, CalamineWorkbook, SheetVisibleEnum

from scorecheck.core.errors import InputError
from scorecheck.core.wording import listing
from scorecheck.io.checks import skipped_files
from scorecheck.io.files.archive import Archive
from scorecheck.io.files.source import Source
from scorecheck.io.tabular.records import as_cell
from scorecheck.io.tabular.sheet import Sheet, from_rows, header_index


def _grids(source: Source, only: str | None = None) -> dict[str, list[list[str]]]:
    with source.seekable() as file:
        if source.head.startswith(b"PK"):
            Archive(source, file)  # refuses one that would unpack past the limit
        file.seek(0)
        try:
            workbook = CalamineWorkbook.from_filelike(file)
            merged = b"opendocument.spreadsheet" not in source.head  # those give no such ranges
            grids = {
                sheet.name: _cells(workbook.get_sheet_by_name(sheet.name, load_merged_cells=merged))
                for sheet in workbook.sheets_metadata
                if sheet.visible == SheetVisibleEnum.Visible and only in (None, sheet.name)
            }
            hidden = [repr(name) for name in workbook.sheet_names if name not in grids]
        except BaseException as error:
            if not isinstance(error, CalamineError | OSError) and "Panic" not in repr(type(error)):
                raise
            raise InputError(
                f"The workbook is cut off, damaged or locked ({error}).",
                "Open it and save it again, without a password.",
                source,
            ) from None
    if hidden and not only:
        message = f"Hidden sheets of {source} were not read: {listing(hidden, 8)}."
        source.notices.append(skipped_files(message, "Unhide any that holds results."))
    return grids


def _cells(sheet: CalamineSheet) -> list[list[str]]:
    """A cell that is merged down over several rows stands in each of them."""
    rows = [[as_cell(cell) or "" for cell in row] for row in sheet.to_python(skip_empty_area=False)]
    for (top, left), (bottom, right) in sheet.merged_cell_ranges or ():
        if left == right:  # a wider one is a title or a note
            for row in rows[top + 1 : bottom + 1]:
                row[left : left + 1] = rows[top][left : left + 1]
    return rows


def first_row(source: Source, sheet: str) -> list[str]:
    return next(iter(_grids(source, sheet).get(sheet, ())), [])


def sheets(source: Source) -> Iterator[Sheet]:
    tables = {name: rows for name, rows in _grids(source).items() if header_index(rows) is not None}
    for name, rows in tables.items():
        model = name if len(tables) > 1 else source.stem
        label = f"{source}, sheet '{name}'"
        sheet = from_rows(rows, range(1, len(rows) + 1), label, model, "Excel")
        sheet.place["sheet"] = name
        yield sheet
