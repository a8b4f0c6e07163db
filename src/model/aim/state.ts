import { BigramModel } from "../../features/bigram-model.ts";
import { Vocabulary } from "../../features/vocabulary.ts";
import { deserializeLinear, LINEAR_TERM_NAMES, type LinearState, serializeLinear } from "../linear.ts";
import {
  createCorruptFileError,
  deserializeTfidf,
  type ModelFile,
  parseHeader,
  serializeTfidf,
  TensorReader,
  type Tensors,
  toFloatTensor,
  toStringTensor,
} from "../serialization.ts";
import { type Settings, settingsSchema } from "../settings.ts";
import { deserializeValidators, serializeValidators, type ValidatorState } from "../validators.ts";
import { buildNetwork, type Network } from "./extensions.ts";
import { getParameterSlices, type Weights } from "./weights.ts";

/** A trained Attentive Interaction Model. */
export interface AimState {
  settings: Settings;
  network: Network;
  weights: Weights;
  vocabulary: Vocabulary;
  linear?: LinearState;
  validators?: ValidatorState;
  /** The means of `network.contributions` over the training replies, then those of the linear terms. */
  meanContributions: Float32Array;
}

export function serializeAimState({
  network,
  weights,
  vocabulary,
  linear,
  validators,
  meanContributions,
}: AimState): Tensors {
  const { counts, discussionCount } = vocabulary.documentFrequencies;
  const parameters = getParameterSlices(network.layers).map(({ name, shape }) => [
    name,
    toFloatTensor(weights[name], shape),
  ]);
  return {
    ...Object.fromEntries(parameters),
    ...serializeTfidf(vocabulary.tfidf),
    "vocabulary.stems": toStringTensor(counts.keys()),
    "vocabulary.stemCounts": toFloatTensor(Float32Array.from(counts.values())),
    "vocabulary.discussions": toFloatTensor(Float32Array.of(discussionCount)),
    "vocabulary.centre": toFloatTensor(vocabulary.meanVector),
    "vocabulary.bigramClasses": toStringTensor(vocabulary.bigrams.classNames),
    "vocabulary.bigrams": { shape: [vocabulary.bigrams.table.length], data: vocabulary.bigrams.table },
    ...(linear && serializeLinear(linear)),
    ...(validators && serializeValidators(validators)),
    typicalShares: toFloatTensor(meanContributions),
  };
}

export function deserializeAimState({ header, tensors }: ModelFile, fileName: string): AimState {
  if (!header.encoder) throw createCorruptFileError(fileName, "it names no encoder");
  const settings = parseHeader(settingsSchema, header.settings, fileName);
  const network = buildNetwork(settings, header.encoder.width);
  const reader = new TensorReader(tensors, fileName);
  const tfidf = deserializeTfidf(reader);
  if (tfidf.terms.length > settings.ngrams)
    throw createCorruptFileError(fileName, `it has ${tfidf.terms.length} n-grams but weights for ${settings.ngrams}`);
  const stems = reader.readStrings("vocabulary.stems");
  const stemCounts = reader.readFloats("vocabulary.stemCounts", stems.length);
  const documentFrequencies = {
    counts: new Map(stems.map((stem, index) => [stem, stemCounts[index]])),
    discussionCount: reader.readFloats("vocabulary.discussions", 1)[0],
  };
  const bigrams = settings.validators
    ? new BigramModel(reader.readStrings("vocabulary.bigramClasses"), (length) =>
        reader.readInt8("vocabulary.bigrams", length),
      )
    : new BigramModel([]);
  const slices = getParameterSlices(network.layers);
  return {
    settings,
    network,
    weights: Object.fromEntries(slices.map(({ name, start, end }) => [name, reader.readFloats(name, end - start)])),
    vocabulary: new Vocabulary(
      tfidf,
      documentFrequencies,
      reader.readFloats("vocabulary.centre", header.encoder.width),
      bigrams,
    ),
    linear: settings.residual
      ? deserializeLinear(reader, settings, tfidf.terms.length, header.encoder.width)
      : undefined,
    validators: settings.validators ? deserializeValidators(reader, tfidf.terms.length) : undefined,
    meanContributions: reader.readFloats(
      "typicalShares",
      Object.keys(network.contributions).length + (settings.residual ? LINEAR_TERM_NAMES.length : 0),
    ),
  };
}
