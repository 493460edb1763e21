"""The loop that fine-tunes an encoder under any head, and stops on held-out rows."""

import time
import warnings
from abc import ABC, abstractmethod
from copy import deepcopy
from itertools import count
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import nn

from crfrank.encoder.checkpoint import Checkpoint
from crfrank.encoder.span_vectors import SpanVectors
from crfrank.errors import Notice
from crfrank.runtime.cache import key_for
from crfrank.runtime.jobs import batches
from crfrank.runtime.progress import track


class Schedule(NamedTuple):
    rate: float = 1e-4  # AdamW's, at its peak
    head_rate: float = 1e-3
    warm_up: float = 0.1  # the share of the steps in which the rates rise; then they fall to 0
    batch_rows: int = 16
    epochs: int = 2
    fewest_steps: int = 300  # small sets get more epochs
    enough_steps: int = 2000  # large sets get fewer: none begins after this step
    checks: int = 4  # of the held-out loss, evenly spaced
    patience: int = 2  # checks without a new best, after which training stops


SCHEDULE = Schedule()
CHECKPOINT_SECONDS = 120.0


class Head(nn.Module, ABC):
    """Both methods give the sum of the rows' losses, which are about 1 each."""

    @abstractmethod
    def forward(self, vectors: torch.Tensor, rows: np.ndarray) -> torch.Tensor: ...

    @abstractmethod
    def held_out_loss(self, vectors: torch.Tensor, rows: np.ndarray) -> float:
        """For all held-out rows at once. What the head learns from them is part of its state."""


class Training:
    def __init__(self, vectors: SpanVectors, head: Head, held_out: np.ndarray, seed: int) -> None:
        self.vectors, self.head, self.held_out = vectors, head.to(vectors.device), held_out
        self.seed, self.schedule = seed, SCHEDULE
        self.model = nn.ModuleList([vectors, head])
        parts = [{"params": part.parameters()} for part in self.model]
        self.optimiser = torch.optim.AdamW(parts, fused=True)
        self.steps = self._steps()
        self.done = 0
        self.losses: list[float] = []  # on the held-out rows: at the start, and at each check
        self.best: dict[str, torch.Tensor] = {}  # the state at the best check

    def run(self, identity: object) -> list[float]:
        """Leave the layers and the head at their best, and return the held-out losses.

        A run resumes an interrupted one with the same `identity`, which stands for its data.
        """
        checkpoint = Checkpoint(key_for(identity, self.schedule, self.seed, torch.__version__))
        if state := checkpoint.load():
            self._restore(state)
            message = f"fine-tuning resumes at step {self.done} of {len(self.steps)}"
            warnings.warn(message, Notice, stacklevel=2)
        else:
            self._check()
        checks = np.linspace(0, len(self.steps), self.schedule.checks + 1).round()
        saved = time.monotonic()
        for _ in track(range(self.done, len(self.steps)), "fine-tuning"):
            self._step()
            if self.done in checks:
                self._check()
            if len(self.losses) - np.argmin(self.losses) > self.schedule.patience:
                break
            if time.monotonic() - saved >= CHECKPOINT_SECONDS:
                checkpoint.save(self._state())
                saved = time.monotonic()
        checkpoint.discard()
        self.model.load_state_dict(self.best)
        return self.losses

    def _steps(self) -> list[list[list[int]]]:
        """For each step, its groups of rows."""
        groups = self.vectors.by_chunk(np.setdiff1d(self.vectors.rows, self.held_out))
        schedule, random = self.schedule, np.random.default_rng(self.seed)
        steps: list[list[list[int]]] = []
        for epochs in count(1):
            shuffled = [groups[number] for number in random.permutation(len(groups))]
            steps += batches(shuffled, len, schedule.batch_rows)
            wanted = schedule.enough_steps if epochs < schedule.epochs else schedule.fewest_steps
            if len(steps) >= wanted:
                break
        return steps

    @torch.enable_grad()
    def _step(self) -> None:
        schedule, progress = self.schedule, (self.done + 0.5) / len(self.steps)
        factor = min(progress / schedule.warm_up, (1 - progress) / (1 - schedule.warm_up))
        of_layers, of_head = self.optimiser.param_groups
        of_layers["lr"], of_head["lr"] = factor * schedule.rate, factor * schedule.head_rate
        noise = torch.Generator(self.vectors.device).manual_seed(self.seed + self.done)
        self.optimiser.zero_grad()
        for rows in self.vectors.in_parts(self.steps[self.done]):
            (self.head(self.vectors(rows, noise), rows) / schedule.batch_rows).backward()
        nn.utils.clip_grad_norm_(self.model.parameters(), 1.0)
        self.optimiser.step()
        self.done += 1

    @torch.no_grad()
    def _check(self) -> None:
        parts = list(self.vectors.in_parts(self.vectors.by_chunk(self.held_out)))
        vectors, rows = torch.cat(list(map(self.vectors, parts))), np.concatenate(parts)
        loss = self.head.held_out_loss(vectors, rows) / len(rows)
        if not self.losses or loss < min(self.losses):
            self.best = deepcopy(self.model.state_dict())
        self.losses.append(loss if np.isfinite(loss) else np.inf)

    def _state(self) -> dict[str, Any]:
        return {
            "model": self.model.state_dict(),
            "optimiser": self.optimiser.state_dict(),
            "progress": (self.done, self.losses, self.best),
        }

    def _restore(self, state: dict[str, Any]) -> None:
        self.model.load_state_dict(state["model"])
        self.optimiser.load_state_dict(state["optimiser"])
        self.done, self.losses, self.best = state["progress"]
