// Reads, groups and labels a corpus with the built library, and prints its number of discussions.
// This file is JavaScript because it imports dist/, which need not exist when types are checked.
import { readDiscussions } from "../dist/index.js";

let discussionCount = 0;
for await (const _ of readDiscussions(process.argv[2])) discussionCount++;
console.log(discussionCount);
