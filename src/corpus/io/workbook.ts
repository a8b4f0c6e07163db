import { buffer } from "node:stream/consumers";
import { type CellValue, readXlsx } from "hucre/xlsx";
import { getErrorMessage, ViewshiftError } from "../../utils/errors.ts";
import { type InputRecord, MAX_HEADER_LINE } from "./input-record.ts";
import type { Source } from "./sources.ts";

type Sheet = Awaited<ReturnType<typeof readXlsx>>["sheets"][number];

export interface SheetTable {
  sheetName: string;
  isHidden: boolean;
  /** These do not satisfy `isValidHeader` if no row does. */
  columnNames: string[];
  records: InputRecord[];
}

function normalizeCell(cell: CellValue): CellValue {
  return typeof cell === "string" ? cell.replace(/\r\n?/g, "\n").trim() : cell;
}

/** Copies a cell that is merged across several rows, such as a post beside its replies, into each of those rows. */
function fillMergedCells({ rows, merges = [] }: Sheet): void {
  for (const { startRow, endRow, startCol } of merges) {
    for (const row of rows.slice(startRow + 1, endRow + 1)) row[startCol] = rows[startRow][startCol];
  }
}

function toSheetTable(sheet: Sheet, isValidHeader: (columnNames: string[]) => boolean): SheetTable {
  fillMergedCells(sheet);
  const rows = sheet.rows.map((row) => row.map(normalizeCell));
  const headers = rows.slice(0, MAX_HEADER_LINE).map((row) => row.map((cell) => String(cell ?? "")));
  const countNames = (header: string[]): number => header.filter(Boolean).length;
  const columnNames = headers.find(isValidHeader) ?? headers.toSorted((a, b) => countNames(b) - countNames(a))[0] ?? [];
  const records: InputRecord[] = [];
  for (let index = headers.indexOf(columnNames) + 1; index < rows.length; index++) {
    const cells = rows[index];
    const isHeader = columnNames.every((name, column) => (cells[column] ?? "") === name);
    if (isHeader || cells.every((cell) => cell === null || cell === "")) continue;
    // A program that writes a formula may leave it to the spreadsheet to compute the value.
    const uncomputedName = columnNames.find(
      (_, column) => cells[column] === null && sheet.cells?.get(`${index},${column}`)?.formula,
    );
    records.push(
      uncomputedName
        ? {
            line: index + 1,
            errorMessage: `"${uncomputedName}" is a formula without a value. Open and save the workbook.`,
          }
        : { line: index + 1, value: Object.fromEntries(columnNames.map((name, column) => [name, cells[column]])) },
    );
  }
  return { sheetName: sheet.name, isHidden: Boolean(sheet.hidden || sheet.veryHidden), columnNames, records };
}

/** Reads each non-empty sheet of an .xlsx file. `openSources` has already checked its decompressed size. */
export async function readWorkbook(
  { name, bytes }: Source,
  isValidHeader: (columnNames: string[]) => boolean,
): Promise<SheetTable[]> {
  const { sheets } = await readXlsx(await buffer(bytes)).catch((error) => {
    throw new ViewshiftError(`${name} cannot be read as a workbook (${getErrorMessage(error)}). Save it as CSV.`);
  });
  return sheets
    .map((sheet) => toSheetTable(sheet, isValidHeader))
    .filter(({ columnNames }) => columnNames.some(Boolean));
}
