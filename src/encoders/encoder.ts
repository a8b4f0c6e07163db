import type { Device } from "../runtime/runtime.ts";
import type { Reporter } from "../utils/reporter.ts";

/** Stored in a model file, so that the model can reject any encoder but the one that it was trained with. */
export interface EncoderIdentity {
  /** The value of `--encoder`: `static`, `minilm`, a hub id or a path. */
  name: string;
  /** Equal for two encoders if and only if their vectors are interchangeable. */
  fingerprint: string;
  /** The dimension of a sentence vector. */
  width: number;
  /** The text that is prepended to every sentence. Absent if there is none. */
  prompt?: string;
}

export interface Encoder extends AsyncDisposable {
  readonly identity: EncoderIdentity;
  /** Returns a row-major matrix with one unit vector per sentence. No row depends on the other sentences. */
  encode(sentences: readonly string[]): Promise<Float32Array>;
  /** The number of cache misses so far. Undefined for encoders that have no cache. */
  readonly cacheMissCount?: number;
  close(): Promise<void>;
}

export interface EncoderOptions {
  device?: Device;
  /**
   * Text that a transformer encoder prepends to every sentence, such as `"query: "`. Defaults to the encoder's default
   * prompt, which `""` disables. A trained model always uses the prompt that it was trained with.
   */
  prompt?: string;
  /** The number of threads. Defaults to the number of cores. */
  threads?: number;
  /**
   * Whether a transformer's vectors are cached on disk. If false, only recent vectors are cached, in memory.
   * A cache I/O error is thrown if this is `"required"`, and otherwise reported as a note.
   */
  cache?: boolean | "required";
  reporter?: Reporter;
}
