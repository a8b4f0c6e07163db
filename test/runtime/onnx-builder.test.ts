import { fromBinary } from "@bufbuild/protobuf";
import { AttributeProto_AttributeType as AttributeType, ModelProtoSchema, TensorProto_DataType } from "onnx-buf";
import { expect, test } from "vitest";
import { DATA_TYPES, OnnxBuilder } from "../../src/runtime/onnx-builder.ts";

test("ONNX's generated schema decodes every field that the builder writes", () => {
  const builder = new OnnxBuilder();
  const body = new OnnxBuilder(builder);
  body.addNode("Neg", ["x"]);
  builder.addInput("x", "int32", [0, "rows", undefined]);
  builder.addConstant(Int8Array.of(-1, 2), [2, 1], "weights");
  const attributes = { axis: -1, alpha: 0.5, mode: "é", perm: [1, 0], body };
  builder.addOutput(builder.addNode("com.microsoft.Custom", ["x", ""], attributes, ["y"]), "bool");

  const dim = [{ case: "dimValue", value: 0n }, { case: "dimParam", value: "rows" }, { case: undefined }];
  const inputType = { elemType: TensorProto_DataType.INT32, shape: { dim: dim.map((value) => ({ value })) } };
  const attribute = [
    { name: "axis", type: AttributeType.INT, i: -1n },
    { name: "alpha", type: AttributeType.FLOAT, f: 0.5 },
    { name: "mode", type: AttributeType.STRING, s: new TextEncoder().encode("é") },
    { name: "perm", type: AttributeType.INTS, ints: [1n, 0n] },
    { name: "body", type: AttributeType.GRAPH, g: { node: [{ opType: "Neg" }] } },
  ];
  expect(fromBinary(ModelProtoSchema, builder.serialize({ author: "test" }))).toMatchObject({
    irVersion: 8n,
    producerName: "viewshift",
    opsetImport: [
      { domain: "", version: 18n },
      { domain: "com.microsoft", version: 1n },
    ],
    metadataProps: [{ key: "author", value: "test" }],
    graph: {
      input: [{ name: "x", type: { value: { case: "tensorType", value: inputType } } }],
      output: [{ name: "y", type: { value: { value: { elemType: TensorProto_DataType.BOOL } } } }],
      initializer: [
        { name: "weights", dataType: TensorProto_DataType.INT8, dims: [2n, 1n], rawData: Uint8Array.of(255, 2) },
      ],
      node: [{ opType: "Custom", domain: "com.microsoft", input: ["x", ""], output: ["y"], attribute }],
    },
  });
  for (const [name, code] of Object.entries(DATA_TYPES))
    expect(TensorProto_DataType[code]).toBe(name.replace("float32", "float").toUpperCase());
});
