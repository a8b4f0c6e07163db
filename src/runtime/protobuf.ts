// Encodes protobuf messages by field number. Loading ONNX's generated schema would add a tenth to the start-up time.
import { BinaryWriter, WireType } from "@bufbuild/protobuf/wire";

/** A bigint is encoded as any integer or enum type, and a number as a float. */
type FieldValue = bigint | number | string | Uint8Array | Message;

/** An array is a repeated field. An undefined field is omitted. */
export interface Message {
  [fieldNumber: number]: FieldValue | FieldValue[] | undefined;
}

function writeField(writer: BinaryWriter, fieldNumber: number, value: FieldValue): void {
  if (typeof value === "bigint") writer.tag(fieldNumber, WireType.Varint).int64(value);
  else if (typeof value === "number") writer.tag(fieldNumber, WireType.Bit32).float(value);
  else if (typeof value === "string") writer.tag(fieldNumber, WireType.LengthDelimited).string(value);
  else if (value instanceof Uint8Array) writer.tag(fieldNumber, WireType.LengthDelimited).bytes(value);
  else writeMessage(writer.tag(fieldNumber, WireType.LengthDelimited).fork(), value).join();
}

function writeMessage(writer: BinaryWriter, message: Message): BinaryWriter {
  for (const [fieldNumber, values = []] of Object.entries(message)) {
    for (const value of Array.isArray(values) ? values : [values]) writeField(writer, Number(fieldNumber), value);
  }
  return writer;
}

export function encodeMessage(message: Message): Uint8Array {
  return writeMessage(new BinaryWriter(), message).finish();
}
