"""Lagrangian prices on the rules that span a sentence, each moved by a stride of its own.

A set that allows one word has a *toll*. A label that needs a set has a *deposit* at each word.
The words that could support it earn that by taking a label of the set. Any prices of 0 or more give
true bounds.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from amortize_cli.base.jit import inlined, signed, subroutine, unsigned
from amortize_cli.base.vectors import copy, lowest_bit
from amortize_cli.methods.tagging.chain import DEAD
from amortize_cli.methods.tagging.memory import Sets

_PRICE = [("price", "i8"), ("stride", "i8")]  # the stride has the sign of the latest move
DEPOSIT = np.dtype([*_PRICE, ("word", "i8"), ("label", "i8")])
TOLL = np.dtype([*_PRICE, ("count", "i8")])  # with the words of the latest path that take the set
# By set and word: the deposits at later words, and those up to this one that a later word may earn.
OWING = np.dtype([("later", "i8"), ("so_far", "i8")])
BOOK = np.dtype([("deposits", "i8"), ("priced", "i8"), ("first_stride", "i8"), ("most", "i8")])
# A stride grows while its price moves one way, and shrinks when that turns.
GROWTH, SHRINKING = 1.4, 0.5
DEPOSITS_A_WORD = 4


class Prices(NamedTuple):
    book: np.ndarray  # `priced` has a bit for each set that has had any price
    deposits: np.ndarray
    tolls: np.ndarray
    owing: np.ndarray  # valid for the priced sets


@inlined
def clear(prices: Prices, words: int, first_stride: int) -> None:
    book = prices.book[0]
    # What all words can earn together stays far below DEAD.
    book.most = DEAD // 8 // (words + 1) // (len(prices.tolls) + DEPOSITS_A_WORD * (words + 1))
    book.deposits, book.priced, book.first_stride = 0, 0, min(first_stride, book.most)
    for number in range(len(prices.tolls)):
        prices.tolls[number].price = prices.tolls[number].stride = 0


@subroutine
def step(sets: Sets, prices: Prices, picks: np.ndarray) -> int:
    """Raise the prices of the rules that a path breaks, lower those of slack ones, count both."""
    book, tolls, moves = prices.book[0], prices.tolls, 0
    for number in range(len(tolls)):
        tolls[number].count = 0
    for word in range(len(picks)):
        duty = sets.duties[picks[word]]
        if duty.needs and not _supporters(sets, picks, word, picks[word]):
            _open_deposit(prices, word, picks)
            book.priced |= duty.needs
        marks = duty.once
        while marks:
            tolls[lowest_bit(marks)].count += 1
            marks &= marks - 1
    for number in range(len(tolls)):
        moves += _move(book, tolls[number], tolls[number].count - 1)
        book.priced |= signed(tolls[number].price > 0) << number
    for at in range(book.deposits):
        deposit = prices.deposits[at]
        is_taken = picks[deposit.word] == deposit.label
        if is_taken or deposit.price:
            supporters = _supporters(sets, picks, deposit.word, deposit.label)
            moves += _move(book, deposit, is_taken - supporters)
    return moves


@inlined
def _move(book: np.record, own: np.record, excess: int) -> bool:
    moves = excess > 0 or (excess < 0 and own.price > 0)
    if moves:
        size = abs(own.stride) * (GROWTH if (own.stride > 0) == (excess > 0) else SHRINKING)
        size = signed(min(size, book.most)) + 1 if own.stride else book.first_stride
        own.stride = signed(size if excess > 0 else -size)
        own.price = min(max(own.price + own.stride, 0), book.most)
    return moves


@inlined
def _supporters(sets: Sets, picks: np.ndarray, word: int, label: int) -> int:
    duty, count = sets.duties[label], 0
    for other in range(word if duty.earlier else len(picks)):
        count += (other != word) & (sets.duties[unsigned(picks[other])].marks & duty.needs != 0)
    return count


@inlined
def _open_deposit(prices: Prices, word: int, picks: np.ndarray) -> None:
    book, is_new = prices.book[0], True
    for at in range(book.deposits):
        is_new &= (prices.deposits[at].word != word) | (prices.deposits[at].label != picks[word])
    if is_new and book.deposits < DEPOSITS_A_WORD * (len(picks) + 1):
        deposit, book.deposits = prices.deposits[book.deposits], book.deposits + 1
        deposit.word, deposit.label, deposit.price, deposit.stride = word, picks[word], 0, 0


@subroutine
def charge(sets: Sets, prices: Prices, costs: np.ndarray, charged: np.ndarray) -> int:
    """Fill in the costs with the prices, and `owing`. Return the sum of the tolls."""
    book, owing, (words, width), total = prices.book[0], prices.owing, costs.shape, 0
    copy(costs.reshape(-1), 0, charged.reshape(-1), 0, words * width)
    left = book.priced
    while left:
        own, left = owing[lowest_bit(left)], left & (left - 1)
        for word in range(words):
            own[word].later = own[word].so_far = 0
    for at in range(book.deposits):
        deposit = prices.deposits[at]
        duty = sets.duties[deposit.label]
        charged[deposit.word, deposit.label] += deposit.price
        cell = owing[lowest_bit(duty.needs), deposit.word]
        cell.later += deposit.price
        cell.so_far += 0 if duty.earlier else deposit.price
    left = book.priced
    while left:
        number, left = lowest_bit(left), left & (left - 1)
        own, toll, later, so_far = owing[number], prices.tolls[number].price, 0, 0
        for word in range(words - 1, -1, -1):
            cell = own[unsigned(word)]
            cell.later, later = later, later + cell.later
        for word in range(words):
            own[word].so_far = so_far = so_far + own[word].so_far
        for k in range(sets.start[number], sets.start[number + 1]):
            label, earlier = unsigned(sets.labels[k]), 0
            for word in range(words):
                charged[word, label] += toll - own[word].later - earlier
                earlier = own[word].so_far
        total += toll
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
