"""The processes that `torchrun` starts, or one alone."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

import torch
from torch import distributed

from fabkit.optics.devices import pick_device


@dataclass(frozen=True)
class Team:
    device: str = "cpu"
    rank: int = 0
    size: int = 1

    @property
    def leads(self) -> bool:
        """Only the leader touches the run's folder."""
        return self.rank == 0

    def add_up(self, tensors: list[torch.Tensor]) -> None:
        """Replace each with its sum over the team, in one exchange."""
        if self.size > 1:
            joined = torch.cat([tensor.flatten() for tensor in tensors])
            distributed.all_reduce(joined)
            pieces = joined.split([tensor.numel() for tensor in tensors])
            for tensor, piece in zip(tensors, pieces, strict=True):
                tensor.copy_(piece.view_as(tensor))

    def from_leader(self, message: bytes) -> bytes:
        """The leader's message, for everyone."""
        if self.size == 1:
            return message
        length = torch.tensor([len(message)], device=self.device)
        distributed.broadcast(length, 0)
        own = bytearray(message.ljust(int(length) + 1))
        content = torch.frombuffer(own, dtype=torch.uint8).to(self.device)
        distributed.broadcast(content, 0)
        return content[:-1].cpu().numpy().tobytes()


@contextmanager
def join_team(device: str = "auto") -> Iterator[Team]:
    device = pick_device(device)
    if int(os.environ.get("WORLD_SIZE", "1")) == 1:
        yield Team(device)
        return
    if device == "cuda":
        device = f"cuda:{os.environ.get('LOCAL_RANK', '0')}"
        torch.cuda.set_device(device)
    distributed.init_process_group("nccl" if device.startswith("cuda") else "gloo")
    try:
        yield Team(device, distributed.get_rank(), distributed.get_world_size())
    finally:
        distributed.destroy_process_group()
