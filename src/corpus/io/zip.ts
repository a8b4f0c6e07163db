import { crc32 } from "node:zlib";
import yauzl, { type Entry, type ZipFile } from "yauzl";
import { ViewshiftError } from "../../utils/errors.ts";
import { type ByteStream, toCorruptFileError, wrapDecoderErrors } from "./streams.ts";

export interface ZipArchive extends Disposable {
  /** The files, by path within the archive. A file is decompressed only when its stream is iterated. */
  files: Map<string, ByteStream>;
}

async function* readEntry(name: string, zipFile: ZipFile, entry: Entry): ByteStream {
  if (!entry.canDecodeFileData()) {
    throw new ViewshiftError(
      `${name} is encrypted, or uses a compression method other than Deflate. Extract it first.`,
    );
  }
  let checksum = 0;
  for await (const chunk of await zipFile.openReadStreamPromise(entry)) {
    checksum = crc32(chunk, checksum);
    yield chunk;
  }
  if (checksum !== entry.crc32) throw new Error(`wrong checksum for ${entry.fileName}`);
}

/** Lists a zip archive, given its path or its content. */
export async function openZip(name: string, archive: string | Buffer): Promise<ZipArchive> {
  let zipFile: ZipFile | undefined;
  try {
    const options = { autoClose: false };
    zipFile = await (typeof archive === "string"
      ? yauzl.openPromise(archive, options)
      : yauzl.fromBufferPromise(archive, options));
    const files = new Map<string, ByteStream>();
    for await (const entry of zipFile.eachEntry()) {
      if (!entry.fileName.endsWith("/"))
        files.set(entry.fileName, wrapDecoderErrors(name, readEntry(name, zipFile, entry)));
    }
    return { files, [Symbol.dispose]: () => zipFile?.close() };
  } catch (error) {
    zipFile?.close();
    throw toCorruptFileError(name, error);
  }
}
