"""The examples of Sokolov's lecture *Behavioral Cloning*, in which small errors compound."""

from collections.abc import Callable
from dataclasses import dataclass
from itertools import product

import numpy as np

from usn.environments.finite import FiniteEnvironment, FiniteMDP


@dataclass(frozen=True, eq=False)
class Example:
    """An MDP, and a policy for it that errs with probability epsilon on the expert's states.

    Attributes:
        closed_form: that policy's expected cost, where the lecture derives it.
    """

    mdp: FiniteMDP
    flawed_policy: Callable[[float], np.ndarray]
    closed_form: Callable[[float], float] | None = None


def sequence_labelling(
    first_tags: np.ndarray, next_tags: np.ndarray, words: np.ndarray, horizon: int
) -> Example:
    """Label a sequence under Hamming cost, seeing each word and one's own previous prediction.

    Args:
        first_tags: (K,) the distribution of the tag before the sequence, which is given.
        next_tags: (K, K) the chance of each true tag after each.
        words: (K, V) the chance of each word under each true tag.
    """
    n_tags, n_words = words.shape
    truth, word, previous = np.array(list(product(range(n_tags), range(n_words), range(n_tags)))).T
    arrivals = next_tags[:, truth] * words[truth, word]  # (previous true tag, S)
    mdp = FiniteMDP(
        transitions=arrivals[truth, None] * (np.arange(n_tags)[:, None] == previous),
        costs=1 - np.eye(n_tags)[truth],
        start=first_tags[previous] * arrivals[previous, np.arange(len(truth))],
        expert=truth,
        observations=np.hstack([np.eye(n_words)[word], np.eye(n_tags)[previous]]),
        horizon=horizon,
    )
    # The likeliest tag if the previous prediction is right; where that is impossible, the word's.
    trusting = np.eye(n_tags)[((next_tags[previous] + 1e-9) * words[:, word].T).argmax(1)]
    return Example(
        mdp, lambda error: (1 - error) * trusting + error * (1 - trusting) / (n_tags - 1)
    )


def tagging(horizon: int = 20) -> Example:
    """Determiner, noun, verb. One word is both noun and verb, so a slip lasts until `the`."""
    grammar = np.array([[0, 1, 0], [0, 0, 1], [0.5, 0.5, 0]])
    words = np.array([[1, 0], [0, 1], [0, 1]])
    return sequence_labelling(np.array([0, 0, 1.0]), grammar, words, horizon)


def kaariainen_chain(horizon: int = 20) -> Example:
    """Every label repeats the first, and there is nothing to see but the previous prediction."""
    chain = sequence_labelling(np.full(2, 0.5), np.eye(2), np.ones((2, 1)), horizon)

    def hamming_loss(error: float) -> float:
        if error == 0:  # P^t is then the identity, not the uniform matrix of one slide.
            return 0.0
        return (horizon + 1) / 2 - (1 - (1 - 2 * error) ** (horizon + 1)) / (4 * error)

    return Example(chain.mdp, chain.flawed_policy, hamming_loss)


def three_states(horizon: int = 20) -> Example:
    """Ross and Bagnell's: one slip at the start leads to a state that the expert never shows."""
    following, expert = np.array([[1, 2], [2, 1], [1, 2]]), np.array([0, 1, 0])
    mdp = FiniteMDP(
        transitions=np.eye(3)[following],
        costs=1 - np.eye(2)[expert],
        start=np.eye(3)[0],
        expert=expert,
        observations=np.arange(3.0)[:, None],
        horizon=horizon,
    )

    def flawed_policy(error: float) -> np.ndarray:
        return np.array([[1 - error * horizon, error * horizon], [0, 1], [0, 1]])

    return Example(mdp, flawed_policy, lambda error: error * horizon**2)


EXAMPLES = {
    "usn/Tagging-v0": tagging,
    "usn/KaariainenChain-v0": kaariainen_chain,
    "usn/ThreeStates-v0": three_states,
}


def make_example(name: str, horizon: int = 20) -> FiniteEnvironment:
    """Gymnasium's entry point."""
    return FiniteEnvironment(EXAMPLES[name](horizon).mdp)
