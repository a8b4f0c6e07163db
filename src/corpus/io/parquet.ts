import { arrayBuffer } from "node:stream/consumers";
import {
  asyncBufferFromFile,
  type FileMetaData,
  parquetMetadataAsync,
  parquetReadObjects,
  parquetSchema,
} from "hyparquet";
import { compressors } from "hyparquet-compressors";
import { type Fields, isObject } from "../fields.ts";
import type { InputRecord } from "./input-record.ts";
import type { Source } from "./sources.ts";
import { toCorruptFileError } from "./streams.ts";

export interface ParquetColumn {
  name: string;
  /** Whether the column contains lists, structs or JSON. */
  isNested: boolean;
}

/** Hugging Face datasets store a class as an index into a list of names, which is in the file's metadata. */
function readClassNames({ key_value_metadata: entries }: FileMetaData): [column: string, names: unknown[]][] {
  const features = JSON.parse(entries?.find(({ key }) => key === "huggingface")?.value ?? "{}")?.info?.features;
  return Object.entries(features ?? {}).flatMap(([column, feature]) =>
    isObject(feature) && feature._type === "ClassLabel" && Array.isArray(feature.names)
      ? [[column, feature.names]]
      : [],
  );
}

/** Yields one batch per row group. After the first, it decodes only the columns that `selectColumns` returns. */
export async function* readParquetRecords(
  { name, path, bytes }: Source,
  selectColumns: (columns: ParquetColumn[]) => { sampledNames: string[]; names: string[] },
): AsyncGenerator<InputRecord[]> {
  try {
    const file = path ? await asyncBufferFromFile(path) : await arrayBuffer(bytes);
    const metadata = await parquetMetadataAsync(file);
    const { sampledNames, names } = selectColumns(
      parquetSchema(metadata).children.map(({ element, children }) => ({
        name: element.name,
        isNested: children.length > 0 || element.converted_type === "JSON",
      })),
    );
    const classNames = readClassNames(metadata);
    let rowStart = 0;
    for (const group of metadata.row_groups) {
      const rowEnd = rowStart + Number(group.num_rows);
      const columns = rowStart === 0 ? sampledNames : names;
      const rows: Fields[] = await parquetReadObjects({ file, metadata, columns, rowStart, rowEnd, compressors });
      for (const [column, classes] of classNames) {
        // The index -1 marks an unlabelled example.
        for (const row of rows) if (row[column] != null) row[column] = classes[Number(row[column])] ?? null;
      }
      yield rows.map((value, index) => ({ line: rowStart + index + 1, value }));
      rowStart = rowEnd;
    }
  } catch (error) {
    throw toCorruptFileError(name, error);
  }
}
