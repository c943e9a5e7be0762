"""Excel and OpenDocument workbooks: each visible sheet is a table."""

from collections.abc import Iterator

from python_calamine import CalamineError, CalamineWorkbook, SheetVisibleEnum

from scorecheck.errors import InputError
from scorecheck.readers.files.archive import Archive
from scorecheck.readers.files.source import Source
from scorecheck.readers.tabular.records import as_cell
from scorecheck.readers.tabular.sheet import Sheet, from_rows, header_index


def _grids(source: Source, only: str | None = None) -> dict[str, list[list[str]]]:
    with source.seekable() as file:
        if source.head.startswith(b"PK"):
            Archive(source, file)  # refuses one that would unpack past the limit
        file.seek(0)
        try:
            workbook = CalamineWorkbook.from_filelike(file)
            grids = {
                sheet.name: workbook.get_sheet_by_name(sheet.name).to_python(skip_empty_area=False)
                for sheet in workbook.sheets_metadata
                if sheet.visible == SheetVisibleEnum.Visible and only in (None, sheet.name)
            }
        except BaseException as error:
            if not isinstance(error, CalamineError | OSError) and "Panic" not in repr(type(error)):
                raise
            raise InputError(
                f"The workbook is cut off, damaged or locked ({error}).",
                "Open it and save it again, without a password.",
                source,
            ) from None
    return {
        name: [[as_cell(cell) or "" for cell in row] for row in grid]
        for name, grid in grids.items()
    }


def first_row(source: Source, sheet: str) -> list[str]:
    return next(iter(_grids(source, sheet).get(sheet, ())), [])


def sheets(source: Source) -> Iterator[Sheet]:
    tables = {name: rows for name, rows in _grids(source).items() if header_index(rows) is not None}
    for name, rows in tables.items():
        model = name if len(tables) > 1 else source.stem
        yield from_rows(rows, range(1, len(rows) + 1), f"{source}, sheet '{name}'", model, "Excel")
