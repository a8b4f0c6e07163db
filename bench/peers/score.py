"""Scores every challenger's reply with the model of start.py, in batches and with one process per core.

    python score.py MODEL_DIRECTORY OUTPUT.jsonl THREADS.jsonl.zst...
"""

import os

# The processes already use every core, so thread pools inside them would only compete.
os.environ["TOKENIZERS_PARALLELISM"] = "false"
os.environ["OMP_NUM_THREADS"] = "1"

import json
import multiprocessing
import pickle
import sys
from compression import zstd
from itertools import batched, chain
from pathlib import Path

import numpy as np
import pyromark
import torch
from aim_torch import DISCUSSIONS_PER_BATCH, HIDDEN_SIZE, Aim, collate_batch
from model2vec import StaticModel
from text_features import split_sentences, to_ngram_rows

directory, output_path, *input_paths = map(Path, sys.argv[1:])
encoder = StaticModel.from_pretrained(directory / "table")
tfidf = pickle.loads((directory / "tfidf.pickle").read_bytes())
model = Aim(encoder.dim, HIDDEN_SIZE).eval()
model.load_state_dict(torch.load(directory / "static.pt"))


def to_plain_text(markdown):
    parts = []
    for event in pyromark.events(markdown):
        match event:
            case {"Text": text} | {"Code": text}:
                parts.append(text)
            case {"End": "Paragraph" | "Item" | {"Heading": _}} | "HardBreak":
                parts.append("\n")
            case "SoftBreak":
                parts.append(" ")
    return "".join(parts)


def score_batch(lines):
    discussions = [json.loads(line) for line in lines]
    replies = [[c for c in d["comments"] if c.get("author") != d["author"]] for d in discussions]
    posts = [f"{discussion['title']}\n{to_plain_text(discussion['text'])}" for discussion in discussions]
    texts = [to_plain_text(reply["text"]) for reply in chain.from_iterable(replies)]

    documents = [split_sentences(text) for text in posts + texts]
    matrix = encoder.encode(list(chain.from_iterable(documents))).astype(np.float32)
    vectors = np.split(matrix, np.cumsum([len(document) for document in documents])[:-1])
    reply_vectors, ngrams = iter(vectors[len(posts) :]), iter(to_ngram_rows(tfidf.transform(texts)))
    batch = collate_batch([
        (post, [next(reply_vectors) for _ in group], [next(ngrams) for _ in group], np.zeros(len(group)))
        for post, group in zip(vectors, replies)
    ])
    with torch.inference_mode():
        probabilities = iter(model(batch).sigmoid().tolist())
    return "".join(
        json.dumps({"discussion": discussion["id"], "comment": reply["id"], "probability": next(probabilities)}) + "\n"
        for discussion, group in zip(discussions, replies)
        for reply in group
    )


with multiprocessing.get_context("fork").Pool() as pool, output_path.open("w") as output:
    batches = batched(chain.from_iterable(map(zstd.open, input_paths)), DISCUSSIONS_PER_BATCH)
    output.writelines(pool.imap(score_batch, batches))
