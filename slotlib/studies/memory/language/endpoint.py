"""A model behind an OpenAI-compatible chat endpoint."""

import os
import re
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from functools import partial
from typing import Any
from urllib.parse import urlsplit

from ....lab.errors import BadInput, RunFailed, brief, optional
from .interface import Prompt, Reply, fit_prompt

AT_ONCE, CHOICE_TOKENS, NOT_CHOSEN = 8, 64, -1e9
# The server's tokenizer is unknown, so this guess errs on the short side.
CHARACTERS_A_TOKEN = 3
TOO_LONG = re.compile(r"context[ _](length|size|window)", re.IGNORECASE)


def url_fault(url: str) -> str:
    """The message never repeats the address, which may hold a secret."""
    try:
        parts = urlsplit(url)
        is_web = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
    except ValueError:
        is_web = False
    if not is_web:
        return "must be an address such as http://127.0.0.1:8080/v1"
    if "@" in parts.netloc or parts.query or parts.fragment:
        return "is stored, so it may hold no password or query; name a key with key_variable"
    return ""


def read_key(variable: str) -> str:
    if not variable:
        return ""
    key = os.environ.get(variable, "").strip()
    if not (key and key.isascii() and key.isprintable()):
        raise BadInput("the environment variable that key_variable names is not set to a key")
    return key


def _tokens(text: str) -> int:
    return -(-len(text) // CHARACTERS_A_TOKEN)


def _chosen(answer: str, options: Sequence[str]) -> int | None:
    """The option that the answer is, or else the first that it holds; of those, the longest."""
    found = (re.search(rf"\b{re.escape(o)}(?!\w)", answer, re.IGNORECASE) for o in options)
    places = [(match.start(), -match.end(), index) for index, match in enumerate(found) if match]
    return min(places)[2] if places else None


class Endpoint:
    """The client retries time-outs, rate limits and server faults, and heeds `Retry-After`."""

    def __init__(
        self, name: str, url: str, context: int, key_variable: str, timeout: float, retries: int
    ) -> None:
        if fault := url_fault(url):
            raise BadInput(f"the url {fault}")
        self._openai, self._key = optional("openai", "agent"), read_key(key_variable)
        self.name, self.url, self.context = name, url, context
        # Given no key, the client would send that of OPENAI_API_KEY to any address.
        self._client = self._openai.OpenAI(
            base_url=url, api_key=self._key or "none", timeout=timeout, max_retries=retries
        )

    def _failure(self, error: Exception) -> RunFailed:
        said = str(error).replace(self._key, "***") if self._key else str(error)
        # A server that refuses a key may quote a part of it.
        if isinstance(error, self._openai.AuthenticationError):
            said = "it refused the key; see key_variable"
        return RunFailed(f"{self.url} gave no answer for {self.name}: {brief(said, 300)}")

    def _complete(self, prompt: Prompt, most_tokens: int) -> tuple[Any, str, int]:
        context, options = self.context, {"temperature": 0}
        while True:
            text, cut = fit_prompt(prompt, context, _tokens)
            try:
                answer = self._client.chat.completions.create(
                    model=self.name, messages=[{"role": "user", "content": text}],
                    max_completion_tokens=most_tokens, **options,
                )  # fmt: skip
                return answer, text, cut
            except self._openai.BadRequestError as error:
                if TOO_LONG.search(f"{error.code} {error.type} {error}"):
                    context = _tokens(text) * 2 // 3
                elif error.param == "temperature" and options:
                    options = {}  # Reasoning models take none.
                else:
                    raise self._failure(error) from None
            except (self._openai.OpenAIError, ValueError) as error:
                raise self._failure(error) from None

    def _write(self, prompt: Prompt, most_tokens: int) -> Reply:
        answer, asked, cut = self._complete(prompt, most_tokens)
        if getattr(answer, "choices", None) is None:
            raise RunFailed(f"{self.url} did not answer as a chat endpoint does")
        choice = next(iter(answer.choices), None)
        # A refusal, a filtered reply and one spent on reasoning all have no content.
        text = ((choice and choice.message and choice.message.content) or "").strip()
        read = getattr(answer.usage, "prompt_tokens", None) or _tokens(asked)
        written = getattr(answer.usage, "completion_tokens", None) or _tokens(text)
        unfinished = choice is not None and choice.finish_reason == "length"
        return Reply(text, (), read, written, cut, unfinished)

    def write(self, prompts: Sequence[Prompt], most_tokens: int) -> list[Reply]:
        with ThreadPoolExecutor(AT_ONCE) as pool:
            return list(pool.map(partial(self._write, most_tokens=most_tokens), prompts))

    def weigh(self, prompts: Sequence[Prompt], options: Sequence[Sequence[str]]) -> list[Reply]:
        """An endpoint need not give probabilities, so it is asked to name one option."""
        asked = [
            [*prompt, "\nAnswer with one of these, and nothing else:\n", "\n".join(own)]
            for prompt, own in zip(prompts, options, strict=True)
        ]
        replies = []
        for reply, own in zip(self.write(asked, CHOICE_TOKENS), options, strict=True):
            chosen = _chosen(reply.text, own)
            scores = tuple(0.0 if index == chosen else NOT_CHOSEN for index in range(len(own)))
            replies.append(replace(reply, text="", scores=() if chosen is None else scores))
        return replies
