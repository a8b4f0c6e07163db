// Byte streams: peeking, piping and decompression.
import { spawn } from "node:child_process";
import { once } from "node:events";
import { createRequire } from "node:module";
import { type Duplex, PassThrough, pipeline, Readable } from "node:stream";
import { constants, createGunzip, createZstdDecompress } from "node:zlib";
import { getErrorMessage, ViewshiftError } from "../../utils/errors.ts";
import { createTextDecoder } from "./encoding.ts";

export type ByteStream = AsyncIterable<Buffer>;

const CHUNK_BYTES = 2 ** 18;
/** Reddit's dumps are compressed with a 2 GiB window. */
const ZSTD_MAX_WINDOW_LOG = 31;
const MAGIC_NUMBER_BYTES = 4;

/** Reads at least `minLength` bytes into `head`, unless the stream ends first. The returned `bytes` include `head`. */
export async function peekStream(bytes: ByteStream, minLength: number): Promise<{ head: Buffer; bytes: ByteStream }> {
  const iterator = bytes[Symbol.asyncIterator]();
  const chunks: Buffer[] = [];
  for (let byteCount = 0; byteCount < minLength;) {
    const { value, done } = await iterator.next();
    if (done) break;
    chunks.push(value);
    byteCount += value.length;
  }
  const head = Buffer.concat(chunks);
  async function* replayStream(): ByteStream {
    try {
      yield head;
      for (let next = await iterator.next(); !next.done; next = await iterator.next()) yield next.value;
    } finally {
      await iterator.return?.();
    }
  }
  return { head, bytes: replayStream() };
}

/** Pipes `input` into `stream` and returns `stream`, which is destroyed with any error of the pipeline. */
export function pipeInto<T extends NodeJS.WritableStream>(input: AsyncIterable<Buffer | string>, stream: T): T {
  pipeline(Readable.from(input, { objectMode: false }), stream, () => {});
  return stream;
}

function decompressGzip(bytes: ByteStream): ByteStream {
  return pipeInto(bytes, createGunzip({ chunkSize: CHUNK_BYTES }));
}

/** Prefers the bzip2 executable, which is about five times as fast as the JavaScript decoder and runs in parallel. */
async function* decompressBzip2(bytes: ByteStream): ByteStream {
  const child = spawn("bzip2", ["-dc"], { stdio: ["pipe", "pipe", "ignore"] });
  const [spawnError] = await once(child, "spawn").catch((error) => [error]);
  if (spawnError) {
    const { default: unbzip2 } = await import("unbzip2-stream");
    const output = new PassThrough();
    pipeline(Readable.from(bytes), unbzip2() as Duplex, output, (error) => error && output.destroy(error));
    return yield* output;
  }
  const closePromise = once(child, "close");
  const input = Readable.from(bytes, { objectMode: false });
  input.on("error", (error) => child.stdout.destroy(error)).pipe(child.stdin.on("error", () => {}));
  try {
    yield* child.stdout;
    const [exitCode] = await closePromise;
    if (exitCode !== 0) throw new Error(`bzip2 exited with status ${exitCode}`);
  } finally {
    input.destroy();
    child.kill();
  }
}

function decompressZstd(bytes: ByteStream): ByteStream {
  const params = { [constants.ZSTD_d_windowLogMax]: ZSTD_MAX_WINDOW_LOG };
  // Without `rejectGarbageAfterEnd`, all data after a corrupt frame header is silently discarded.
  return pipeInto(bytes, createZstdDecompress({ chunkSize: CHUNK_BYTES, params, rejectGarbageAfterEnd: true }));
}

async function* decompressXz(bytes: ByteStream): ByteStream {
  // Each stream holds a lock on its copy of the library, so sharing one would deadlock nested or abandoned streams.
  const require = createRequire(import.meta.url);
  const { XzReadableStream }: typeof import("xz-decompress") = require("xz-decompress");
  delete require.cache[require.resolve("xz-decompress")];
  for await (const chunk of new XzReadableStream(
    Readable.toWeb(Readable.from(bytes, { objectMode: false })) as ReadableStream,
  )) {
    yield Buffer.from(chunk.buffer, chunk.byteOffset, chunk.length);
  }
}

const DECOMPRESSORS: [magicNumber: RegExp, decompress: (bytes: ByteStream) => ByteStream][] = [
  [/^1f8b/, decompressGzip],
  [/^425a683/, decompressBzip2],
  [/^(?:28b52ffd|5.2a4d18)/, decompressZstd],
  [/^fd377a58/, decompressXz],
];

/** Returns the first bytes of `head` in hexadecimal. */
export function getMagicNumber(head: Buffer): string {
  return head.toString("hex", 0, MAGIC_NUMBER_BYTES);
}

/** Wraps a decoder's `error` in a message about the file `name`. System errors and ViewshiftErrors are unchanged. */
export function toCorruptFileError(name: string, error: unknown): Error {
  if (error instanceof ViewshiftError || (error instanceof Error && "syscall" in error)) return error;
  return new ViewshiftError(`${name} is truncated or corrupt (${getErrorMessage(error)}). Download or copy it again.`);
}

/** Applies `toCorruptFileError` to any error of `bytes`. */
export async function* wrapDecoderErrors(name: string, bytes: ByteStream): ByteStream {
  try {
    yield* bytes;
  } catch (error) {
    throw toCorruptFileError(name, error);
  }
}

/** Returns `bytes` in UTF-8 if `head` has a UTF-16 byte order mark, and undefined otherwise. */
export function tryTranscode(name: string, head: Buffer, bytes: ByteStream): ByteStream | undefined {
  const decoder = createTextDecoder(head);
  async function* transcodeChunks(): ByteStream {
    for await (const chunk of bytes) yield Buffer.from(decoder.decode(chunk, { stream: true }));
    yield Buffer.from(decoder.decode());
  }
  return decoder.encoding === "utf-8" ? undefined : wrapDecoderErrors(name, transcodeChunks());
}

/** Returns the decompressed stream, or undefined if `head` does not start with a known magic number. */
export function tryDecompress(name: string, head: Buffer, bytes: ByteStream): ByteStream | undefined {
  const decompress = DECOMPRESSORS.find(([magicNumber]) => magicNumber.test(getMagicNumber(head)))?.[1];
  return decompress && wrapDecoderErrors(name, decompress(bytes));
}
