"""Whole trainings on synthetic data."""

import copy
from functools import partial
from itertools import product

import numpy as np
import pytest
import torch

from amortize_cli.infnet.epochs import Trainer
from amortize_cli.infnet.phases import train_jointly, train_spen
from amortize_cli.infnet.readers.conll import Sentence
from amortize_cli.infnet.settings import HINGES, read_settings
from amortize_cli.infnet.tagging.features import listed_form
from amortize_cli.infnet.training import Sources, retune, train


def classifier(data, *overrides):
    settings = read_settings(data / "classifier.toml", overrides)
    model = train(settings, Sources([data / "colours-train.arff"]))
    return model, model.read_labelled([data / "colours-test.arff"])


def tagger(data, *overrides, **sources):
    settings = read_settings(data / "tagger.toml", overrides)
    model = train(settings, Sources([data / "train.conll"], **sources))
    return model, model.read_labelled([data / "test.conll"])


def same_weights(one, other):
    pairs = zip(one.state_dict().values(), other.state_dict().values(), strict=True)
    return all(torch.equal(*pair) for pair in pairs)


@pytest.mark.parametrize("hinge", HINGES)
@pytest.mark.parametrize("build", [classifier, tagger])
def test_every_hinge_trains_both_players(data, build, hinge):
    model, test = build(data, f"energy.hinge={hinge}")
    for inference in model.inferences:
        assert model.evaluate(test, inference)[model.metric] > 90, inference
    assert not same_weights(model.network, model.local)
    assert not same_weights(model.energy.unary.output, model.local.output)
    assert same_weights(model.energy.unary.encoder, model.local.encoder)


@pytest.mark.parametrize(("still", "direction"), [("infnet", -1), ("energy", 1)])
def test_the_energy_lowers_the_hinge_and_the_network_raises_it(data, still, direction):
    overrides = ["infnet.cross_entropy=0", "energy.hinge=margin-rescaled", "network.dropout=0"]
    model, test = classifier(data, *overrides, f"{still}.learning_rate=0", "infnet.epochs=5")
    messages = []
    rng = np.random.default_rng(0)
    train_jointly(
        model, Trainer(test.subset(np.arange(32)), None, model.device, rng, messages.append)
    )
    hinges = [float(message.split()[-1]) for message in messages]
    assert np.sign(hinges[-1] - hinges[0]) == direction


@pytest.mark.parametrize(
    ("build", "tag_lm"), [(classifier, 0), (tagger, 0), (tagger, 0.2)], ids=["labels", "tags", "lm"]
)
def test_spen_trains_the_same_energy_without_a_network(data, build, tag_lm):
    model, test = build(data, "method=spen", f"tag_lm.weight={tag_lm}")
    joint, _ = build(data, f"tag_lm.weight={tag_lm}")
    assert model.inferences[0] == "descent" and not hasattr(model, "network")
    assert model.evaluate(test)[model.metric] > 90
    assert model.energy.state_dict().keys() == joint.energy.state_dict().keys()
    assert same_weights(model.energy.unary.encoder, joint.energy.unary.encoder)
    assert not same_weights(model.energy.unary.output, model.local.output)


def test_spen_lowers_the_structured_hinge_as_enumeration_finds_it(data):
    overrides = "method=spen", "local.epochs=1", "network.dropout=0", "spen.epochs=30"
    model, test = classifier(data, *overrides, "spen.learning_rate=0.03")
    (batch,) = test.batches(len(test), model.device)

    @torch.no_grad()
    def hinge():
        energy = partial(model.energy.eval(), model.energy.unary(batch), mask=batch.mask)
        sets = [torch.tensor(bits).expand_as(batch.gold) for bits in product([0.0, 1.0], repeat=4)]
        gains = [(y != batch.gold).sum(1) + energy(batch.gold) - energy(y) for y in sets]
        return torch.stack(gains).amax(0).mean().item()

    model.energy = model.new_energy()
    model.energy.unary.load_state_dict(model.local.state_dict())
    before, messages = hinge(), []
    train_spen(model, Trainer(test, None, model.device, np.random.default_rng(0), messages.append))
    assert hinge() < before / 2
    assert float(messages[-1].split()[-1]) == pytest.approx(hinge(), rel=0.25)


def test_a_network_stands_in_for_viterbi_and_leaves_the_crf_alone(data):
    model, test = tagger(data, "method=crf-infnet")
    crf_alone, _ = tagger(data, "method=crf")
    assert same_weights(model.energy, crf_alone.energy)
    assert model.evaluate(test, "viterbi")["accuracy"] > 90
    assert model.evaluate(test, "network")["accuracy"] > 90
    assert model.mean_energy(test, "viterbi") <= model.mean_energy(test, "network")
    trained = model.mean_energy(test, "network")
    model.network.load_state_dict(model.energy.unary.state_dict())
    assert trained < model.mean_energy(test, "network")


def test_the_tag_language_model_learns_the_order_and_reads_unlabelled_text(data):
    model, test = tagger(data, "tag_lm.weight=0.2")
    with_text, _ = tagger(data, "tag_lm.weight=0.2", unlabelled=[data / "test.txt"])
    assert not same_weights(model.energy.tag_lm, with_text.energy.tag_lm)
    assert "viterbi" not in model.inferences
    assert with_text.evaluate(test)["accuracy"] > 90
    orders = [Sentence(["w"] * 3, tags.split()) for tags in ("DET NOUN VERB", "VERB NOUN DET")]
    (batch,) = model.encode(orders).batches(2, model.device)
    grammatical, backwards = model.energy.tag_lm(batch.gold, batch.mask)
    assert grammatical + 3 < backwards


@pytest.mark.parametrize("build", [classifier, tagger])
def test_retuning_lowers_the_energy_and_changes_only_the_new_network(data, build):
    model, test = build(data)
    before = copy.deepcopy(model)
    retuned = retune(model, test)
    assert retuned.mean_energy(test) < model.mean_energy(test)
    assert same_weights(model, before) and same_weights(retuned.energy, model.energy)
    name = "test.txt" if build is tagger else "colours-test.arff"
    assert same_weights(retuned, retune(model, model.read_unlabelled([data / name])))


@pytest.mark.parametrize("build", [classifier, tagger])
def test_the_seed_decides_the_model(data, build):
    first, again, other = (build(data, "local.epochs=1", f"seed={seed}")[0] for seed in (1, 1, 2))
    assert same_weights(first, again)
    assert not same_weights(first, other)


def test_a_refit_repeats_the_chosen_epochs_and_keeps_the_thresholds(data):
    first, test = classifier(data)
    model, _ = classifier(data, "refit=true")
    for name, phase in model.history["phases"].items():
        assert model.history["refit"][name]["epochs"] == phase["epochs"]
    assert model.decisions == first.decisions and not same_weights(model, first)
    assert model.evaluate(test)["f1"] > 90


def test_padding_does_not_reach_a_sentence(data):
    model, test = tagger(data, "method=local", "network.layers=2", embeddings=data / "vectors.txt")
    ((batch, together),) = model.outputs(test, "local")
    for row, padded in zip(batch.rows, together, strict=True):
        ((_, alone),) = model.outputs(test.subset([row]), "local")
        assert torch.allclose(alone[0], padded[: alone.shape[1]], atol=1e-5)


@pytest.mark.parametrize("option", ["clusters", "embeddings"])
def test_a_lexicon_tags_words_that_training_never_saw(data, write, option):
    """The words are single characters, so their spelling says nothing about new ones."""
    kinds = {chr(0x4E00 + index): index % 2 for index in range(100)}
    line = "{kind}\t{word}\n" if option == "clusters" else "{word} {kind} 1\n"
    lexicon = write("".join(line.format(word=word, kind=kind) for word, kind in kinds.items()))
    tagged = [f"{word}\tT{kind}\n\n" for word, kind in kinds.items()]
    settings = read_settings(data / "tagger.toml", ["method=local"])
    sources = Sources([write("".join(tagged[:80]), "seen.conll")], **{option: lexicon})
    model = train(settings, sources)
    unseen = model.read_labelled([write("".join(tagged[80:]), "unseen.conll")])
    assert model.evaluate(unseen)["accuracy"] == 100


@pytest.mark.parametrize(
    ("token", "form"),
    [
        ("US", "US"),
        ("Us", "us"),
        ("@someone", "<@MENTION>"),
        ("http://www.example.com/a", "<URL-example.com>"),
        ("cooool", "cool"),
        ("#cool", "cool"),
        ("warm", None),
    ],
)
def test_tokens_find_their_form_in_a_word_list(token, form):
    assert listed_form(token, {"US", "us", "cool", "<@MENTION>", "<URL-example.com>"}) == form


def test_a_new_tag_counts_as_a_mistake_with_a_warning(data, write, caplog):
    model, _ = tagger(data, "method=local")
    examples = model.read_labelled([write("the\tDET\ndog\tANIMAL\n")])
    assert model.evaluate(examples)["accuracy"] == 50
    assert "never saw count as mistakes, such as ANIMAL" in caplog.text
