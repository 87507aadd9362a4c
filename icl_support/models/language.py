"""A pretrained language model as an in-context learner: numbers go in and come out as text."""

import re
import warnings
from collections.abc import Callable, Sequence
from os import PathLike, fspath
from pathlib import Path
from typing import Any

import numpy as np
import torch
from numpy.typing import ArrayLike
from torch import Tensor

from icl_support import _checks, _memory, _settings, _tables
from icl_support._types import Array

_TOP = 44  # a value is rounded to one of the levels from −44 to 44
_LEVELS = range(-_TOP, _TOP + 1)
# All numbers of a kind are equally long, so that none is the start of another.
_NUMBERS: dict[str, Callable[[int], str]] = {
    "whole": lambda level: f"{level + 55}",
    "decimal": lambda level: f"{(level + 55) / 10:.1f}",
    "signed": lambda level: f"{level:+03}",
}
_ROUNDING = 2e-3  # by which two ways to compute a text's log-probability may differ


class LanguageModel:
    """A causal language model from Hugging Face, as a function `predict(x, y)`.

    A prompt is written as lines such as `x: 61 y: 67`. The prediction is the mean of the 89 numbers
    that could follow `y:`, weighted by the model's probability for each. This needs the package's
    `language` extra. Only safetensors weights are read, and no code that comes with a model is run.

    Args:
        name: The model's name on the Hub, such as "HuggingFaceTB/SmolLM2-135M-Instruct", or its
            folder.
        numbers: How the values from `-reach` to `reach` are written: "whole" as 11 to 99,
            "decimal" as 1.1 to 9.9, or "signed" as -44 to +44.
        reach: The largest size of an input or a label. Larger ones are clipped, with a warning.
        revision: The branch or commit on the Hub.

    Raises:
        ValueError: The extra is missing, or the model cannot be had, is damaged or is not of this
            kind.
    """

    def __init__(
        self,
        name: str | PathLike[str],
        *,
        numbers: str = "whole",
        reach: float = 4.0,
        revision: str = "main",
    ) -> None:
        self._write = _NUMBERS[_settings.choose("numbers", numbers, _NUMBERS)]
        self._step = _checks.number("reach", reach, positive=True) / _TOP
        with _checks.extra("language", "LanguageModel"):
            from transformers import AutoConfig, AutoModelForCausalLM, AutoTokenizer
        self._name = fspath(name)
        place = Path(name).expanduser() if self._name.startswith("~") else self._name

        def load(part: str, source: Any, **options: Any) -> Any:
            try:
                return source.from_pretrained(
                    place, trust_remote_code=False, revision=revision, **options
                )
            except Exception as error:  # damage surfaces as almost any exception
                raise ValueError(
                    "name must be a causal language model, on the Hub or in a folder, with "
                    f"safetensors weights and no code of its own; the {part} of {self._name!r} "
                    f"cannot be loaded ({' '.join(str(error).split())[:300]})"
                ) from error

        self._config = load("config", AutoConfig).get_text_config()
        self._tokenizer = load("tokeniser", AutoTokenizer)
        self._model, report = load(
            "weights",
            AutoModelForCausalLM,
            dtype=torch.float32,
            use_safetensors=True,
            output_loading_info=True,
            ignore_mismatched_sizes=True,  # so that the report names them
        )
        self._check_weights(report)
        self._checked = (0, 0)  # the nodes and the depth of the largest tree that was compared
        self._scores(self._tokens(["x: 11 y: 22\nx: 33 y: 44", "x: 98 y: 76\nx: 54 y: 32"]))

    def text(self, x: ArrayLike, y: ArrayLike) -> str:
        """Return what the model reads before its answer at a prompt's last point.

        Args:
            x: The inputs of one prompt, (points, dim).
            y: Its labels, (points,).
        """
        inputs = _checks.array("x", x, ("points", "dim"))
        labels = _checks.array("y", y, ("points",))
        (inputs,), (labels,) = self._rounded(inputs[None], labels[None])
        return self._questions(inputs, labels)[-1]

    def predict(self, x: ArrayLike, y: ArrayLike) -> Array:
        """Predict each y[t] from x[t] and the examples before it, as `Regressor.predict` does."""
        inputs, labels = self._rounded(x, y)
        means = [self._chances(*one) @ _LEVELS for one in zip(inputs, labels, strict=True)]
        return self._step * np.reshape(means, labels.shape)

    __call__ = predict

    def _rounded(self, x: ArrayLike, y: ArrayLike) -> tuple[Array, Array]:
        inputs, labels = (part / self._step for part in _checks.prompts(x, y))
        largest = max(abs(part).max(initial=0) for part in (inputs, labels[:, :-1]))
        if largest > _TOP + 0.5:
            warnings.warn(
                f"values beyond reach = {_TOP * self._step:g} are clipped; raise reach, or scale "
                "the prompt down",
                stacklevel=3,
            )
        elif 0 < largest < 3:
            warnings.warn("the prompt rounds to almost nothing; lower reach", stacklevel=3)
        inputs, labels = (np.rint(part).clip(-_TOP, _TOP).astype(int) for part in (inputs, labels))
        return inputs, labels

    def _questions(self, x: Array, y: Array) -> list[str]:
        """Return the text up to each position's `y:`."""
        questions, before = [], ""
        for row, label in zip(x, y, strict=True):
            questions.append(f"{before}x: {' '.join(map(self._write, row))} y:")
            before = f"{questions[-1]} {self._write(label)}\n"
        return questions

    def _chances(self, x: Array, y: Array) -> Array:
        """Return the probability of each level at each position, given that one of them follows."""
        questions = self._questions(x, y)
        length = len(self._tokens([f"{questions[-1]} {self._write(0)}"])[0])
        limits = "max_position_embeddings", "sliding_window"  # the tree's mask knows of no window
        most = min(getattr(self._config, name, None) or length for name in limits)
        if length > most:
            raise ValueError(
                f"a prompt of {len(y)} points takes {length} tokens, beyond the context of "
                f"{self._name}, {most}; give it about {most * len(y) // length - 1} points at most"
            )
        # Each whole text goes through the tokeniser, so digits may merge in any way.
        texts = [f"{start} {self._write(level)}" for start in questions for level in _LEVELS]
        return self._scores(self._tokens(texts)).reshape(len(y), -1).softmax(1).numpy()

    def _tokens(self, texts: list[str]) -> list[list[int]]:
        """Return each text's tokens, with any that the tokeniser puts before it, and none after."""
        found = self._tokenizer(texts, return_special_tokens_mask=True, verbose=False)
        tokens = found.input_ids
        for ids, added in zip(tokens, found.special_tokens_mask, strict=True):
            while ids and added[len(ids) - 1]:
                ids.pop()
        if len({tuple(ids) for ids in tokens if ids}) < len(texts):
            raise ValueError(
                f"the tokeniser of {self._name} is missing, or cannot tell these numbers apart"
            )
        if max(map(max, tokens)) >= self._config.vocab_size:
            raise ValueError(f"the tokeniser of {self._name} has tokens that its weights lack")
        return tokens

    @torch.no_grad()
    def _scores(self, texts: Sequence[Sequence[int]]) -> Tensor:
        """Return the log-probability of each list of tokens, given its first.

        The texts share long beginnings, so they are merged into a tree. One forward pass reads each
        of its nodes once, under a mask that lets a node see only its ancestors.
        """
        nodes: dict[tuple[int, int], int] = {}  # by parent and token
        paths = []
        for text in texts:
            path = [-1]
            for token in text[:-1]:
                path.append(nodes.setdefault((path[-1], token), len(nodes)))
            paths.append(path[1:])
        _memory.require(f"{len(nodes)} tokens", len(nodes) * self._config.vocab_size)
        sees = torch.eye(len(nodes), dtype=torch.bool)
        for (parent, _), node in nodes.items():
            if parent >= 0:
                sees[node] |= sees[parent]
        logs = self._logs(
            [token for _, token in nodes],
            position_ids=sees.sum(1)[None] - 1,
            attention_mask=torch.where(sees, 0.0, torch.finfo(torch.float32).min)[None, None],
        )
        pairs = zip(paths, texts, strict=True)
        scores = [logs[path, text[1:]].sum(dtype=float) for path, text in pairs]
        # A model may ignore the mask or the positions, or count a window in nodes. So a tree that
        # is larger than any before is compared with plain passes, at its ends.
        size = len(nodes), max(map(len, texts))
        if np.greater(size, self._checked).any():
            ends = np.argmax([path[-1] for path in paths]), np.argmax(list(map(len, texts)))
            for index in {0, *map(int, ends)}:
                text = texts[index]
                plain = self._logs(text)[range(len(text) - 1), text[1:]].sum(dtype=float)
                if abs(plain - scores[index]) > _ROUNDING:
                    raise self._unfit(len(nodes), "its answer is not that of a plain pass")
            self._checked = size
        return torch.tensor(scores)

    def _logs(self, tokens: Sequence[int], **layout: Tensor) -> Array:
        """Return the log-probability of every token that could follow each of these."""
        try:
            logits = self._model(torch.tensor([tokens]), use_cache=False, **layout).logits[0]
        except (RuntimeError, TypeError, ValueError, IndexError) as error:
            raise self._unfit(len(tokens), error) from error
        if logits.isnan().any():
            raise ValueError(f"{self._name} answers NaN; its weights are damaged")
        return logits.log_softmax(1).numpy()

    def _unfit(self, count: int, cause: object) -> ValueError:
        return ValueError(
            f"{self._name} cannot read {count} tokens as a tree ({cause}). It must be a causal "
            "transformer that takes position ids and an attention mask, as GPT-2 and Llama do; if "
            "it has an attention window, give it fewer points"
        )

    def _check_weights(self, report: dict[str, Any]) -> None:
        """Refuse weights that transformers drew at random, and layers that it left out."""
        kinds = {re.sub(r"\d+", "", key) for key in self._model.state_dict()}
        faults = {
            "lack": report["missing_keys"],
            "have another shape for": [key for key, *_ in report["mismatched_keys"]],
            "also hold": [k for k in report["unexpected_keys"] if re.sub(r"\d+", "", k) in kinds],
        }
        for fault, keys in faults.items():
            if keys:
                raise ValueError(
                    f"the weights of {self._name} do not match its config: they {fault} "
                    f"{_tables.listed(sorted(keys))}"
                )
