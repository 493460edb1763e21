"""The loop that fine-tunes an encoder under any head, and stops on held-out rows."""

import time
import warnings
from copy import deepcopy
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
    head_rate: float = 3e-3
    warm_up: float = 0.1  # the share of the steps in which the rates rise; then they fall to 0
    batch_rows: int = 16
    epochs: int = 2
    fewest_steps: int = 100  # small sets get more epochs
    checks: int = 4  # of the held-out loss, evenly spaced
    patience: int = 3  # checks without a new best, after which training stops


SCHEDULE = Schedule()
CHECKPOINT_SECONDS = 120.0


class Training:
    """`head(vectors, rows)` gives the sum of those rows' losses, which are about 1 each."""

    def __init__(
        self, vectors: SpanVectors, head: nn.Module, held_out: np.ndarray, seed: int
    ) -> None:
        self.vectors, self.head, self.held_out = vectors, head.to(vectors.device), held_out
        self.seed, self.schedule = seed, SCHEDULE
        self.model = nn.ModuleList([vectors, head])
        parts = [{"params": part.parameters()} for part in self.model]
        self.optimiser = torch.optim.AdamW(parts, fused=True)
        self.steps = self._steps()
        self.done = 0
        self.losses: list[float] = []  # on the held-out rows: at the start, and at each check
        self.start = deepcopy(self.model.state_dict())
        self.best = self.start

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
            self.losses.append(self._held_out_loss())
        checks = np.linspace(0, len(self.steps), self.schedule.checks + 1).round()
        saved = time.monotonic()
        for _ in track(range(self.done, len(self.steps)), "fine-tuning"):
            self._step()
            if self.done in checks:
                self._check()
            if len(self.losses) - np.nanargmin(self.losses) > self.schedule.patience:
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
        random, epochs = np.random.default_rng(self.seed), 0
        steps: list[list[list[int]]] = []
        while epochs < self.schedule.epochs or len(steps) < self.schedule.fewest_steps:
            shuffled = [groups[number] for number in random.permutation(len(groups))]
            steps += batches(shuffled, len, self.schedule.batch_rows)
            epochs += 1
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

    def _check(self) -> None:
        """Halfway back to the start, a model is often better, since it has learnt less noise."""
        now = deepcopy(self.model.state_dict())
        halfway = {name: (self.start[name] + tensor) / 2 for name, tensor in now.items()}
        lowest, own = np.nanmin(self.losses), []
        for state in (halfway, now):
            self.model.load_state_dict(state)
            own.append(self._held_out_loss())
            if own[-1] < lowest:
                lowest, self.best = own[-1], state
        self.losses.append(min(own))

    @torch.no_grad()
    def _held_out_loss(self) -> float:
        parts = self.vectors.in_parts(self.vectors.by_chunk(self.held_out))
        total = sum(float(self.head(self.vectors(rows), rows)) for rows in parts)
        return total / len(self.held_out)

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
