"""Fits the accuracy baseline once, from the training files to its weights. Usage: linear_fit.py DATA_DIRECTORY"""

import sys
from pathlib import Path

import numpy as np
from linear_baseline import build_matrix, fit_weights, load_examples

examples, pairs = load_examples(Path(sys.argv[1]), ["pairs-train", "threads-train"])
labels = np.array([example.label for example in examples])
is_thread = np.array([example.split == "threads-train" for example in examples])
fit_weights(build_matrix(examples, np.ones(len(examples), bool)), labels, pairs, is_thread)
