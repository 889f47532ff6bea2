"""The topic kernels in plain NumPy: dense, in float64, and with each prior as an explicit tree."""

import numpy as np
from scipy.special import digamma, gammaln


class Tree:
    """`below[e, k]` says that edge e leads to topic k; `splits[s, e]`, that it leaves split s."""

    def __init__(self, model, n_topics):
        leaves, last = np.eye(n_topics), n_topics - 1
        if model == "lda":
            self.below, split_of = leaves, [0] * n_topics
        elif model == "lgda":
            later = np.triu(np.ones((last, n_topics)), 1)
            self.below, split_of = np.vstack([leaves[:last], later]), [*range(last)] * 2
        else:
            self.below, split_of = np.vstack([leaves, 1 - leaves[last]]), [0] * last + [1, 1]
        self.splits = np.equal.outer(np.unique(split_of), split_of).astype(float)

    def posterior(self, prior, topic_counts):
        return prior + self.below @ topic_counts

    def statistics(self, prior):
        return digamma(prior) - digamma(self.splits @ prior) @ self.splits

    def expected_logs(self, prior):
        return self.statistics(prior) @ self.below

    def mean(self, prior):
        return np.exp(np.log(prior / (self.splits @ prior @ self.splits)) @ self.below)

    def log_normaliser(self, prior):
        return gammaln(prior).sum() - gammaln(self.splits @ prior).sum()

    def divergence(self, posterior, prior):
        rise = self.log_normaliser(posterior) - self.log_normaliser(prior)
        return (posterior - prior) @ self.statistics(posterior) - rise


class EStep:
    """For one dense record. `topics` is (topics, words)."""

    def __init__(self, tree, prior, topics, record, iterations, tilt=1.0, start=None):
        weights = tree.mean(prior) if start is None else start
        for _ in range(iterations):
            self.weights = weights * tilt
            shares = self.weights[:, None] * topics
            shares /= shares.sum(axis=0)
            self.word_counts = shares * record
            self.topic_counts = self.word_counts.sum(axis=1)
            posterior = tree.posterior(prior, self.topic_counts)
            weights = np.exp(tree.expected_logs(posterior))
        self.proportions = tree.mean(posterior)
        logs = tree.expected_logs(posterior)[:, None] + np.log(topics / shares)
        self.bound = (self.word_counts * logs).sum() - tree.divergence(posterior, prior)


class Learner:
    """The online update under a fixed prior. It fades the whole table at every step."""

    def __init__(self, tree, prior, counts, smoothing, memory, iterations):
        self.tree, self.prior, self.counts = tree, prior, np.array(counts, float)
        self.smoothing, self.memory, self.iterations = smoothing, memory, iterations
        self.seen, self.log_length = 0, 0.0

    def learn(self, records):
        while len(records):
            size = np.clip(self.seen // 8, 1, 256)
            self.step(records[:size][records[:size].any(axis=1)])
            records = records[size:]

    def step(self, records):
        if not len(records):
            return
        sizes = (self.counts + self.smoothing).sum(axis=1)
        topics = (self.counts + self.smoothing) / sizes[:, None]
        steps = [EStep(self.tree, self.prior, topics, x, self.iterations) for x in records]
        memory = min(self.memory.least + self.memory.share * self.seen, self.memory.most)
        fade = np.exp(-len(records) / memory)
        self.seen += len(records)
        surplus = (np.log1p(records.sum(axis=1)) - self.log_length).sum()
        self.log_length += surplus / min(self.seen, memory + len(records))
        self.counts *= fade
        for record, step in zip(records, steps, strict=True):
            shares = (step.weights / sizes)[:, None] * (self.counts + fade * self.smoothing)
            gain = min(1, 16 * np.exp(self.log_length) / record.sum())
            self.counts += gain * record * shares / shares.sum(axis=0)
