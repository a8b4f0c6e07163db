import type { Encoder } from "../encoders/encoder.ts";
import { AimPredictor } from "./aim/predictor.ts";
import { deserializeAimState } from "./aim/state.ts";
import type { Predictor } from "./predictor.ts";
import type { ModelFile } from "./serialization.ts";

/** `encoder` must be the one in the file's header, if the header has one. */
export async function createPredictor(file: ModelFile, name: string, encoder?: Encoder): Promise<Predictor> {
  if (file.header.kind === "attentive") return new AimPredictor(deserializeAimState(file, name), encoder as Encoder);
  return (await import("./baseline.ts")).BaselinePredictor.deserialize(file, name, encoder);
}
