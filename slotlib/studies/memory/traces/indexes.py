"""Two BM25 indexes over the traces' tasks: one that is built anew, and one that grows.

`best` gives the first few of the traces that share a word, and whether that is all of them. It aims
for `count`. Of equal ones, the newest come first. It may leave out those that lack the metadata of
`like`, or earned less.
"""

import json
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np
from jaxtyping import Float

from ....lab import optional, short_hash
from .trace import Trace
from .words import words

WRITER_BYTES = 50_000_000
# tantivy adds a trace's terms in no fixed order, so equal scores can differ in their last bits.
ROUNDING = 1e-5


class Rebuilt:
    """bm25s cannot add to an index, but builds a small one sooner than tantivy commits."""

    def __init__(self, tasks: Mapping[int, str]) -> None:
        self._numbers, self._index = sorted(tasks, reverse=True), optional("bm25s", "agent").BM25()
        if tasks:
            self._index.index([words(tasks[n]) or [""] for n in self._numbers], show_progress=False)

    def scores(self, asked: list[str]) -> Float[np.ndarray, " trace"]:
        return self._index.get_scores(asked) if self._numbers and asked else np.zeros(0)

    def best(self, asked: list[str], count: int, like: Trace) -> tuple[list[int], bool]:
        scores = self.scores(asked)
        places = np.argsort(-scores, kind="stable")[: (scores > 0).sum()]
        return [self._numbers[place] for place in places[:count]], len(places) <= count


def _labels(metadata: Mapping[str, Any]) -> list[str]:
    """Values that Python calls equal, such as 1 and 1.0, get one label."""

    def plain(value: Any) -> Any:
        return hash(value) if isinstance(value, int | float) else isinstance(value, str) and value

    return [short_hash([key, plain(value)]) for key, value in metadata.items()]


class Growing:
    """In this process's memory. It is never told of a removal."""

    def __init__(self) -> None:
        self._library = optional("tantivy", "agent")
        fields = self._library.SchemaBuilder()
        fields.add_text_field("words", tokenizer_name="whitespace", index_option="freq")
        fields.add_text_field("labels", tokenizer_name="raw", index_option="freq")
        fields.add_float_field("reward", fast=True)
        fields.add_integer_field("number", fast=True)
        self._index = self._library.Index(fields.build())
        self._index.config_reader("manual")
        self._writer = self._index.writer(WRITER_BYTES, 1)
        self.size, self.newest = 0, 0

    def add(self, added: Iterable[tuple[int, str, str]]) -> None:
        """Each trace is added as its number, its task, and the JSON of [reward, metadata]."""
        for number, task, described in added:
            reward, metadata = json.loads(described)
            document = self._library.Document(words=" ".join(words(task)))
            document.add_integer("number", number)
            for label in _labels(metadata or {}):
                document.add_text("labels", label)
            if reward is not None:
                document.add_float("reward", reward)
            self._writer.add_document(document)
            self.size, self.newest = self.size + 1, number
        self._writer.commit()
        self._index.reload()

    def _term(self, field: str, value: str) -> object:
        return self._library.Query.term_query(self._index.schema, field, value, "freq")

    def _query(self, asked: list[str], like: Trace) -> object:
        query, occur = self._library.Query, self._library.Occur
        matching = query.boolean_query([(occur.Should, self._term("words", w)) for w in asked])
        filters = [self._term("labels", label) for label in _labels(like.metadata)]
        if like.reward is not None:
            field = self._index.schema, "reward", self._library.FieldType.Float
            filters.append(query.range_query(*field, like.reward, np.inf))
        parts = [matching, *(query.const_score_query(each, 0.0) for each in filters)]
        return query.boolean_query([(occur.Must, part) for part in parts]) if filters else matching

    def best(self, asked: list[str], count: int, like: Trace) -> tuple[list[int], bool]:
        searcher, query = self._index.searcher(), self._query(asked, like)
        limit = min(count, searcher.num_docs + 1)
        if not (hits := searcher.search(query, limit, count=False).hits):
            return [], True
        scores = np.array([score for score, _ in hits])
        numbers = np.array(searcher.fast_field_values("number", [place for _, place in hits]))
        ties = np.cumsum([0, *(scores[1:] < scores[:-1] * (1 - ROUNDING))])
        # The last tie may go on past the limit, and hold newer traces there.
        settled = np.full(len(hits), whole := len(hits) < limit) | (ties < ties[-1])
        return numbers[np.lexsort((-numbers, ties))][settled].tolist(), whole
