"""The relaxed energies and the dynamic programs, against their definitions written as loops."""

import itertools
import math

import pytest
import torch
from torch import nn

from amortize_cli.infnet.batches import LocalNetwork
from amortize_cli.infnet.multilabel.networks import LabelEnergy
from amortize_cli.infnet.settings import TagLanguageModelSettings
from amortize_cli.infnet.tagging.chain import ChainEnergy
from amortize_cli.infnet.tagging.language_model import TagLanguageModel

TAGS = 3
LENGTHS = [4, 1, 3, 2]
MASK = (torch.arange(4) < torch.tensor(LENGTHS)[:, None]).float()[..., None]


def randomised(energy, seed):
    torch.manual_seed(seed)
    for weight in energy.requires_grad_(False).parameters():
        weight.normal_()
    return energy.eval()


def chain(seed, tag_lm_weight=0.0):
    settings = TagLanguageModelSettings(hidden=5, layers=2)
    tag_lm = TagLanguageModel(TAGS, settings) if tag_lm_weight else None
    energy = ChainEnergy(LocalNetwork(nn.Identity(), 1, TAGS), tag_lm, tag_lm_weight)
    return randomised(energy, seed), torch.randn(len(LENGTHS), 4, TAGS)


def discrete_chain(energy, scores, tags):
    score = energy.start[tags[0]] + energy.end[tags[-1]]
    score += sum(scores[position, tag] for position, tag in enumerate(tags))
    score += sum(energy.transitions[pair] for pair in itertools.pairwise(tags))
    return -float(score)


def discrete_tag_lm(tag_lm, tags):
    surprise = 0.0
    for position, following in enumerate([*tags, TAGS]):
        states = torch.eye(TAGS + 1)[[TAGS, *tags[:position]]]
        for layer in tag_lm.layers:
            states = layer(states)[0]
        surprise -= float(tag_lm.output(states[-1]).log_softmax(0)[following])
    return surprise


def all_energies(energy, scores, length):
    sequences = itertools.product(range(TAGS), repeat=length)
    return {tags: discrete_chain(energy, scores, tags) for tags in sequences}


def test_label_energy_on_every_label_set():
    energy = randomised(LabelEnergy(LocalNetwork(nn.Identity(), 1, 4), interactions=3), seed=0)
    scores = torch.randn(4)
    for bits in itertools.product([0.0, 1.0], repeat=4):
        chosen = [label for label, bit in enumerate(bits) if bit]
        expected = -sum(float(scores[label]) for label in chosen)
        for mixing, weight in zip(energy.mixing.weight, energy.weighting.weight[0], strict=True):
            expected += float(weight) * math.log1p(math.exp(sum(mixing[each] for each in chosen)))
        relaxed = energy(scores[None], torch.tensor([bits]), torch.ones(1, 1))
        assert relaxed.item() == pytest.approx(expected, abs=1e-5)


@pytest.mark.parametrize("tag_lm_weight", [0.0, 0.3])
@pytest.mark.parametrize("seed", range(4))
def test_chain_energy_on_one_hot_tags_whatever_the_padding_holds(seed, tag_lm_weight):
    energy, scores = chain(seed, tag_lm_weight)
    tags = torch.randint(TAGS, (len(LENGTHS), 4))
    relaxed = energy(scores, torch.eye(TAGS)[tags], MASK)
    for row, length in enumerate(LENGTHS):
        sequence = tags[row, :length].tolist()
        expected = discrete_chain(energy, scores[row], sequence)
        if tag_lm_weight:
            expected += tag_lm_weight * discrete_tag_lm(energy.tag_lm, sequence)
        assert relaxed[row].item() == pytest.approx(expected, abs=1e-4)


def test_chain_energy_of_distributions_is_the_expected_discrete_energy():
    energy, scores = chain(seed=0)
    output = torch.randn(len(LENGTHS), 4, TAGS).softmax(-1)
    for row, length in enumerate(LENGTHS):
        expected = sum(
            value * math.prod(float(output[row, place, tag]) for place, tag in enumerate(tags))
            for tags, value in all_energies(energy, scores[row], length).items()
        )
        assert energy(scores, output, MASK)[row].item() == pytest.approx(expected, abs=1e-4)


@pytest.mark.parametrize("seed", range(10))
def test_viterbi_and_forward_agree_with_enumeration(seed):
    energy, scores = chain(seed)
    best, log_partition = energy.viterbi(scores, MASK), energy.log_partition(scores, MASK)
    for row, length in enumerate(LENGTHS):
        energies = all_energies(energy, scores[row], length)
        assert tuple(best[row, :length].tolist()) == min(energies, key=energies.get)
        expected = math.log(sum(math.exp(-value) for value in energies.values()))
        assert log_partition[row].item() == pytest.approx(expected, abs=1e-4)


@pytest.mark.parametrize("seed", range(4))
def test_max_marginals_agree_with_enumeration(seed):
    energy, scores = chain(seed)
    found = energy.max_marginals(scores, MASK)
    for row, length in enumerate(LENGTHS):
        energies = all_energies(energy, scores[row], length)
        for place, tag in itertools.product(range(length), range(TAGS)):
            lowest = min(value for tags, value in energies.items() if tags[place] == tag)
            assert found[row, place, tag].item() == pytest.approx(-lowest, abs=1e-4)


def test_the_language_model_has_no_dropout_while_the_energy_trains():
    energy, scores = chain(seed=0, tag_lm_weight=1.0)
    output = scores.softmax(-1)
    assert torch.allclose(energy.eval()(scores, output, MASK), energy.train()(scores, output, MASK))
