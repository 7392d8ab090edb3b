"""Where networks run, in what precision, and how PyTorch's global generator is borrowed."""

import threading
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext

import torch

from bayesbound.errors import InputError

_GLOBAL_GENERATOR = threading.RLock()


def choose_device(wanted: str | torch.device | None = None) -> torch.device:
    """Return the device asked for; for None or "auto", CUDA, else MPS, else the CPU."""
    present = {
        "cuda": torch.cuda.device_count,
        "mps": lambda: int(torch.backends.mps.is_available()),
        "cpu": lambda: 1,
    }
    if wanted is None or wanted == "auto":
        return torch.device(next(kind for kind, count in present.items() if count()))
    kind, _, index = str(wanted).partition(":")
    if kind not in present or not (index or "0").isdecimal():
        raise InputError(f"Unknown device {wanted!r}; choose auto, cpu, cuda, cuda:N or mps.")
    if int(index or 0) >= present[kind]():
        raise InputError(f"PyTorch finds no device {wanted} on this machine; choose auto or cpu.")
    return torch.device(wanted)


def bfloat16_is_faster(device: torch.device) -> bool:
    """Whether the device multiplies in bfloat16 natively. Emulated, it is slower than float32.

    This reads capabilities and times nothing, so a seed gives the same result on every run.
    """
    if device.type == "cuda":
        return torch.cuda.get_device_capability(device)[0] >= 8
    if device.type != "cpu" or not torch.backends.mkldnn.is_available():
        return False
    # PyTorch has no public name for this check, and its oldest supported releases lack it.
    return getattr(torch.cpu, "_is_avx512_bf16_supported", lambda: False)()


def mixed_precision(device: torch.device, wanted: bool = True) -> AbstractContextManager:
    """Return a reusable context that computes in bfloat16 where that is faster."""
    if wanted and bfloat16_is_faster(device):
        return torch.autocast(device.type, dtype=torch.bfloat16)
    return nullcontext()


@contextmanager
def seeded(seed: int) -> Iterator[None]:
    """Seed the global generators that layers and dropout draw from, and restore them after.

    One thread at a time may be inside.
    """
    with _GLOBAL_GENERATOR:
        owners = [torch.default_generator]
        if torch.cuda.is_available():
            torch.cuda.init()
            owners += torch.cuda.default_generators
        states = [owner.get_state() for owner in owners]
        mps_state = torch.mps.get_rng_state() if torch.backends.mps.is_available() else None
        try:
            for owner in owners:
                owner.manual_seed(seed)
            if mps_state is not None:
                torch.mps.manual_seed(seed)
            yield
        finally:
            for owner, state in zip(owners, states, strict=True):
                owner.set_state(state)
            if mps_state is not None:
                torch.mps.set_rng_state(mps_state)
