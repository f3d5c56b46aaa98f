"""Train three small BiLSTMs on the English Web Treebank, and score its development set.

    python score_ewt.py UD_ENGLISH_EWT PROPBANK_RELEASE OUT_DIR

The first two are checkouts of UniversalDependencies/UD_English-EWT and propbank/propbank-release.
Writes ewt-pos, ewt-arcs and ewt-roles .scores.parquet. The parser and the role tagger see gold
part-of-speech tags, so their accuracy is not comparable with published results. Needs torch.
"""

from __future__ import annotations

import json
import random
import sys
from collections import Counter
from collections.abc import Iterable, Iterator
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import torch
from torch import nn

EPOCHS, BATCH, WIDTH, PADDING = 4, 48, 96, -100
ROLE_SAMPLE = 3  # every third predicate is written, to keep the file small
LEAST_AGREEMENT = 0.8  # of the two sources' part-of-speech tags, for a sentence to be the same

Sentence = list[list[str]]  # for each word, its columns


def sentences(path: Path, separator: str | None) -> list[Sentence]:
    blocks = path.read_text(encoding="utf-8").strip().split("\n\n")
    return [
        [line.split(separator) for line in block.split("\n") if not line.startswith("#")]
        for block in blocks
    ]


def documents(ud: Path, split: str) -> dict[str, list[Sentence]]:
    """The treebank's documents by name, without its multiword tokens and empty nodes."""
    folder = ud / "not-to-release"
    return {
        name.removesuffix(".conllu"): [
            [word for word in sentence if word[0].isdigit()]
            for sentence in sentences(folder / "sources" / name, "\t")
        ]
        for name in (folder / "file-lists" / f"files.{split}").read_text().split()
    }


def treebank(ud: Path, split: str) -> list[Sentence]:
    return [sentence for document in documents(ud, split).values() for sentence in document]


def propbank(ud: Path, release: Path, split: str) -> Iterator[Sentence]:
    """PropBank's sentences, which hide their words, with those of the treebank put in.

    The two sources split a few documents and sentences differently. Those are left out.
    """
    for name, document in documents(ud, split).items():
        genre, file = name.split("/")
        path = release / "data" / "google" / "ewt" / genre / "00" / f"{file}.gold_skel"
        skeletons = sentences(path, None) if path.exists() else []
        if len(skeletons) != len(document):
            continue
        for skeleton, sentence in zip(skeletons, document, strict=True):
            if len(skeleton) != len(sentence):
                continue
            pairs = list(zip(skeleton, sentence, strict=True))
            if sum(row[4] == word[4] for row, word in pairs) >= LEAST_AGREEMENT * len(pairs):
                yield [[*row[:3], word[1], *row[4:]] for row, word in pairs]


def tagged(corpus: Iterable[Sentence]) -> Iterator[dict]:
    for sentence in corpus:
        words = [word[1] for word in sentence]
        features = [(w.lower(), w[-3:].lower(), w[-1:], w[:1].isupper()) for w in words]
        yield {"words": words, "features": features, "gold": [word[4] for word in sentence]}


def parsed(corpus: Iterable[Sentence]) -> Iterator[dict]:
    for sentence in corpus:
        features = [("<root>", "<root>"), *((word[1].lower(), word[4]) for word in sentence)]
        yield {
            "words": [w[1] for w in sentence],
            "features": features,
            "gold": [int(w[6]) for w in sentence],
        }


def predicates(corpus: Iterable[Sentence]) -> Iterator[dict]:
    for sentence in corpus:
        words = [word[3] for word in sentence]
        for column in range(8, len(sentence[0])):
            tags, role = [], None
            for cell in (word[column] for word in sentence):
                begins = cell.startswith("(")
                role = cell[1 : cell.index("*")] if begins else role
                tags.append(("B-" if begins else "I-") + role if role else "O")
                role = None if cell.endswith(")") else role
            if "B-V" in tags:
                verb = tags.index("B-V")
                features = [
                    (word[3].lower(), word[4], max(-15, min(15, at - verb)), words[verb].lower())
                    for at, word in enumerate(sentence)
                ]
                yield {"words": words, "features": features, "gold": tags, "position": verb}


class Scorer(nn.Module):
    """Scores each word's labels, or without labels its heads."""

    def __init__(self, training: list[dict], labels: list[str] | None) -> None:
        super().__init__()
        counts = Counter(
            item for row in training for word in row["features"] for item in enumerate(word)
        )
        self.index = {
            item: at for at, item in enumerate((i for i, n in counts.items() if n > 3), 1)
        }
        self.embedding, self.labels = nn.Embedding(len(self.index) + 1, 32), labels
        self.lstm = nn.LSTM(
            32 * len(training[0]["features"][0]), WIDTH, bidirectional=True, batch_first=True
        )
        self.output = nn.Linear(2 * WIDTH, len(labels) if labels else 128)
        self.distance = nn.Parameter(torch.zeros(41))
        nn.init.normal_(self.embedding.weight, std=0.3)

    def encode(self, rows: list[dict]) -> torch.Tensor:
        items = [
            [[self.index.get(i, 0) for i in enumerate(word)] for word in row["features"]]
            for row in rows
        ]
        return nn.utils.rnn.pad_sequence(list(map(torch.tensor, items)), batch_first=True)

    def targets(self, rows: list[dict]) -> torch.Tensor:
        gold = [
            list(map(self.labels.index, row["gold"])) if self.labels else row["gold"]
            for row in rows
        ]
        return nn.utils.rnn.pad_sequence(list(map(torch.tensor, gold)), True, PADDING)

    def forward(self, items: torch.Tensor) -> torch.Tensor:
        scores = self.output(self.lstm(self.embedding(items).flatten(2))[0])
        if self.labels:
            return scores
        dependents, heads = scores.chunk(2, dim=-1)
        places = torch.arange(items.shape[1])
        offsets = (places[:, None] - places).clamp(-20, 20) + 20
        return (dependents @ heads.transpose(1, 2) / 4 + 3 * self.distance[offsets])[:, 1:]


def trained(training: list[dict], labels: list[str] | None) -> Scorer:
    torch.manual_seed(0)
    model, rows = Scorer(training, labels), sorted(training, key=lambda row: len(row["words"]))
    groups = [rows[at : at + BATCH] for at in range(0, len(rows), BATCH)]
    batches = [(model.encode(group), model.targets(group)) for group in groups]
    optimiser = torch.optim.Adam(model.parameters(), 6e-3, fused=True)
    for epoch in range(EPOCHS):
        random.Random(epoch).shuffle(batches)
        for items, gold in batches:
            optimiser.zero_grad()
            nn.functional.cross_entropy(model(items).flatten(0, 1), gold.flatten()).backward()
            optimiser.step()
        optimiser.param_groups[0]["lr"] /= 2
    return model


@torch.no_grad()
def write(model: Scorer, rows: list[dict], path: Path) -> None:
    """Write logits, rounded to bfloat16 as a mixed-precision model's are. So there are ties."""
    scores = [list(model(model.encode([row]))[0].bfloat16().float().numpy()) for row in rows]
    columns = {name: [row[name] for row in rows] for name in rows[0] if name != "features"}
    table = pa.table({"id": np.arange(len(rows)), **columns, "scores": scores})
    metadata = {"labels": json.dumps(model.labels)} if model.labels else None
    pq.write_table(table.replace_schema_metadata(metadata), path, compression="zstd")
    print(path.name, len(rows), "rows", flush=True)


def main(ud_dir: str, release_dir: str, out_dir: str) -> None:
    ud, release, out = Path(ud_dir), Path(release_dir), Path(out_dir)
    out.mkdir(parents=True, exist_ok=True)
    torch.set_num_threads(1)
    train, dev = treebank(ud, "train"), treebank(ud, "dev")

    training = list(tagged(train))
    labels = sorted({tag for row in training for tag in row["gold"]})
    write(trained(training, labels), list(tagged(dev)), out / "ewt-pos.scores.parquet")
    write(trained(list(parsed(train)), None), list(parsed(dev)), out / "ewt-arcs.scores.parquet")

    training = list(predicates(propbank(ud, release, "train")))
    roles = sorted({tag[2:] for row in training for tag in row["gold"] if tag != "O"})
    labels = ["O", *(part + role for role in roles for part in ("B-", "I-"))]
    scored = list(predicates(propbank(ud, release, "dev")))[::ROLE_SAMPLE]
    write(trained(training, labels), scored, out / "ewt-roles.scores.parquet")


if __name__ == "__main__":
    main(*sys.argv[1:])
