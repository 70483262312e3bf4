"""Where the networks learn."""

import os

import torch

from protocol.errors import SetupError


def choose_device(name: str) -> torch.device:
    """For "auto", "cpu" or "cuda"."""
    torch.set_flush_denormal(True)  # a CPU takes many times as long over such numbers
    if name == "cpu" or (name == "auto" and not torch.cuda.is_available()):
        return torch.device("cpu")
    if not torch.cuda.is_available():
        raise SetupError("--device cuda: PyTorch finds no NVIDIA graphics card, or was installed without CUDA")
    os.environ.setdefault("CUBLAS_WORKSPACE_CONFIG", ":4096:8")  # without which its sums come in any order
    torch.use_deterministic_algorithms(True, warn_only=True)
    return torch.device("cuda")
