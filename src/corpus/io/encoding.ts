/** Creates a decoder that throws on invalid input. It is for UTF-8, unless `head` starts with a UTF-16 byte order mark. */
export function createTextDecoder(head: Buffer): InstanceType<typeof TextDecoder> {
  const encoding = { fffe: "utf-16le", feff: "utf-16be" }[head.toString("hex", 0, 2)];
  return new TextDecoder(encoding ?? "utf-8", { fatal: true });
}
