"""Small seeded data sets whose labels a network can learn in a few epochs."""

import numpy as np

FEATURES = [f"word{index}" for index in range(12)]
LABELS = ["red", "green", "blue", "warm"]

WORDS = {
    "DET": ["the", "a", "each"],
    "ADJ": ["old", "quick", "green", "light"],
    "NOUN": ["dog", "river", "fish", "watch", "light"],
    "VERB": ["sees", "follows", "fish", "watch"],
}

CLASSIFIER = """
task = "multilabel"
network = {hidden = 16, dropout = 0.1, input_dropout = 0}
local = {epochs = 12, learning_rate = 0.05}
energy = {hinge = "contrastive", interactions = 4}
infnet = {epochs = 2}
spen = {epochs = 2}
retune = {epochs = 2, learning_rate = 0.001}
"""

TAGGER = """
task = "tagging"
network = {hidden = 8, embedding = 8, dropout = 0.1, input_dropout = 0.1}
local = {epochs = 8, learning_rate = 0.05}
crf = {epochs = 8, learning_rate = 0.05}
crf_infnet = {epochs = 4, learning_rate = 0.01, input_dropout = 0.3}
tag_lm = {epochs = 6, hidden = 8, learning_rate = 0.05, dropout = 0}
infnet = {epochs = 2}
spen = {epochs = 2}
retune = {epochs = 2, learning_rate = 0.001}
descent = {steps = 30}
"""


def rows(count, seed):
    """Each colour shows in three features of its own, and what is red is warm."""
    rng = np.random.default_rng(seed)
    colours = rng.random((count, 3)) < 0.4
    features = np.hstack([np.repeat(colours, 3, axis=1), np.zeros((count, 3), dtype=bool)])
    features ^= rng.random(features.shape) < 0.04
    return np.hstack([features, colours, colours[:, :1]]).astype(int)


def arff(values, names=(*FEATURES, *LABELS), sparse=True):
    lines = ["@relation synthetic", *(f"@attribute {name} {{0,1}}" for name in names), "@data"]
    for row in values:
        pairs = ",".join(f"{index} 1" for index in np.flatnonzero(row))
        lines.append(f"{{{pairs}}}" if sparse else ",".join(map(str, row)))
    return "\n".join(lines) + "\n"


def label_list(names=LABELS):
    labels = "".join(f'<label name="{name}"></label>\n' for name in names)
    return f'<labels xmlns="http://mulan.sourceforge.net/labels">\n{labels}</labels>\n'


def sentences(count, seed):
    """Lists of (token, tag). Only context tells the tag of fish, watch or light."""
    rng = np.random.default_rng(seed)

    def phrase():
        return ["DET", *["ADJ"] * rng.integers(3), "NOUN"]

    patterns = [[*phrase(), "VERB", *(phrase() if rng.integers(2) else [])] for _ in range(count)]
    return [[(str(rng.choice(WORDS[tag])), tag) for tag in tags] for tags in patterns]


def as_entities(tagged):
    """Each noun phrase is a span."""
    names = {"DET": "B-NP", "ADJ": "I-NP", "NOUN": "I-NP", "VERB": "O"}
    return [[(token, names[tag]) for token, tag in each] for each in tagged]


def conll(tagged):
    return "".join("".join(f"{token}\t{tag}\n" for token, tag in each) + "\n" for each in tagged)


def plain_text(tagged):
    return "".join(" ".join(token for token, _ in each) + "\n" for each in tagged)


def write_all(folder):
    files = {
        "colours-train.arff": arff(rows(160, seed=0)),
        "colours-test.arff": arff(rows(60, seed=1)),
        "colours.xml": label_list(),
        "classifier.toml": CLASSIFIER,
        "train.conll": conll(sentences(110, seed=0)),
        "test.conll": conll(sentences(30, seed=1)),
        "entities-train.conll": conll(as_entities(sentences(110, seed=0))),
        "entities-test.conll": conll(as_entities(sentences(30, seed=1))),
        "test.txt": plain_text(sentences(30, seed=1)),
        "clusters.txt": "00\tthe\t9\n00\ta\t7\n10\tdog\t3\n10\triver\t2\n10\tcat\t2\n11\tsees\t2\n",
        "vectors.txt": "the 1 0\ndog 0 1\nriver 0.1 0.9\nsees -1 0.5\n",
        "tagger.toml": TAGGER,
    }
    for name, text in files.items():
        (folder / name).write_text(text, encoding="utf-8")
