"""Lagrangian prices on the rules that span a sentence, found by subgradient steps.

A set that allows one word has a *toll*. A label that needs a set has a *deposit* at each word.
The words that could support it earn that by taking a label of the set. Any prices of 0 or more give
true bounds.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from amortize_cli.base.jit import inlined, signed, subroutine
from amortize_cli.base.vectors import copy, lowest_bit
from amortize_cli.methods.tagging.chain import DEAD
from amortize_cli.methods.tagging.memory import Sets

DEPOSIT = np.dtype([("word", "i8"), ("label", "i8"), ("price", "i8"), ("slope", "i8")])
# By set: the toll, and how often and at which word first the latest path takes the set.
TOLL = np.dtype([("price", "i8"), ("slope", "i8"), ("count", "i8"), ("first", "i8")])
# By set and word: the deposits at later words, and those up to this one that a later word may earn.
OWING = np.dtype([("later", "i8"), ("so_far", "i8")])
BOOK = np.dtype([("deposits", "i8"), ("priced", "i8")])


class Prices(NamedTuple):
    book: np.ndarray  # the number of deposits, and the bits of the sets that have any price
    deposits: np.ndarray
    tolls: np.ndarray
    owing: np.ndarray  # valid for the priced sets


@inlined
def clear(prices: Prices) -> None:
    prices.book[0].deposits = prices.book[0].priced = 0
    for number in range(len(prices.tolls)):
        prices.tolls[number].price = 0


@subroutine
def step(sets: Sets, prices: Prices, picks: np.ndarray, shortfall: float) -> bool:
    """Move the prices against a path, as if that gained `shortfall`. Tell if there was a way to."""
    book, tolls, steepness = prices.book[0], prices.tolls, 0
    _count_sets(sets, tolls, picks)
    for word in range(len(picks)):
        if not _supporters(sets, tolls, word, picks[word]):
            _open_deposit(prices, word, picks[word])
    for number in range(len(tolls)):
        toll = tolls[number]
        slope = toll.count - 1 if sets.is_once[number] else 0
        toll.slope = slope if toll.price else max(slope, 0)
        steepness += toll.slope**2
    for at in range(book.deposits):
        deposit = prices.deposits[at]
        is_taken = picks[deposit.word] == deposit.label
        slope = is_taken - _supporters(sets, tolls, deposit.word, deposit.label)
        deposit.slope = slope if deposit.price else max(slope, 0)
        steepness += deposit.slope**2
    if not steepness:
        return False
    # What all words can earn together stays far below DEAD.
    most = DEAD // 8 // (len(picks) + 1) // (len(tolls) + len(prices.deposits))
    size = signed(min(shortfall / steepness, most)) + 1
    for number in range(len(tolls)):
        toll = tolls[number]
        toll.price = min(max(toll.price + size * toll.slope, 0), most)
    for at in range(book.deposits):
        deposit = prices.deposits[at]
        deposit.price = min(max(deposit.price + size * deposit.slope, 0), most)
    return True


@inlined
def _count_sets(sets: Sets, tolls: np.ndarray, picks: np.ndarray) -> None:
    for number in range(len(tolls)):
        tolls[number].count, tolls[number].first = 0, len(picks)
    for word in range(len(picks) - 1, -1, -1):
        marks = sets.duties[picks[word]].marks
        while marks:
            toll, marks = tolls[lowest_bit(marks)], marks & (marks - 1)
            toll.count, toll.first = toll.count + 1, word


@inlined
def _supporters(sets: Sets, tolls: np.ndarray, word: int, label: int) -> int:
    """Whether a word's label has what it needs. To count further would only make steps jerky."""
    duty = sets.duties[label]
    if not duty.needs:
        return 1
    toll = tolls[lowest_bit(duty.needs)]
    return signed(toll.first < word if duty.earlier else toll.count > (toll.first == word))


@inlined
def _open_deposit(prices: Prices, word: int, label: int) -> None:
    book, is_new = prices.book[0], True
    for at in range(book.deposits):
        is_new &= (prices.deposits[at].word != word) | (prices.deposits[at].label != label)
    if is_new and book.deposits < len(prices.deposits):
        deposit, book.deposits = prices.deposits[book.deposits], book.deposits + 1
        deposit.word, deposit.label, deposit.price = word, label, 0


@subroutine
def charge(sets: Sets, prices: Prices, costs: np.ndarray, charged: np.ndarray) -> int:
    """Fill in the costs with the prices, and `owing`. Return the sum of the tolls."""
    book, owing, words, priced, total = prices.book[0], prices.owing, len(costs), 0, 0
    for word in range(words):
        copy(costs[word], 0, charged[word], 0, costs.shape[1])
    for number in range(len(prices.tolls)):
        priced |= signed(prices.tolls[number].price > 0) << number
        total += prices.tolls[number].price
    for at in range(book.deposits):
        priced |= sets.duties[prices.deposits[at].label].needs * (prices.deposits[at].price > 0)
    book.priced = left = priced
    while left:
        own, left = owing[lowest_bit(left)], left & (left - 1)
        for word in range(words):
            own[word].later = own[word].so_far = 0
    for at in range(book.deposits):
        deposit = prices.deposits[at]
        duty = sets.duties[deposit.label]
        if deposit.price:
            charged[deposit.word, deposit.label] += deposit.price
            cell = owing[lowest_bit(duty.needs), deposit.word]
            cell.later += deposit.price
            cell.so_far += 0 if duty.earlier else deposit.price
    while priced:
        number, priced = lowest_bit(priced), priced & (priced - 1)
        own, later, so_far = owing[number], 0, 0
        for word in range(words - 1, -1, -1):
            own[word].later, later = later, later + own[word].later
        for word in range(words):
            net = prices.tolls[number].price - own[word].later - so_far
            own[word].so_far = so_far = so_far + own[word].so_far
            for k in range(sets.start[number], sets.start[number + 1]):
                charged[word, sets.labels[k]] += net
    return total


@inlined
def correction(prices: Prices, word: int, seen: int, owed: int) -> int:
    """Return the least by which the cost after `word` exceeds what is charged there.

    A seen set pays no toll again, but the deposits of later words come back. Any other is taken or
    not, as suits it, and one that is owed must be taken.
    """
    total, left = 0, prices.book[0].priced
    while left:
        number, left = lowest_bit(left), left & (left - 1)
        cell = prices.owing[number, word]
        if_taken = cell.so_far - prices.tolls[number].price
        if_unseen = if_taken if owed >> number & 1 else min(if_taken, 0)
        total += -cell.later if seen >> number & 1 else if_unseen
    return total
