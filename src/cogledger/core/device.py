"""Device selection and inference settings for torch. Import this late, since torch is slow."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from typing import Any

import torch

# oneDNN caches kernels for each input length, which by default grows to a gigabyte.
for variable in ("ONEDNN_PRIMITIVE_CACHE_CAPACITY", "LRU_CACHE_CAPACITY"):
    os.environ.setdefault(variable, "64")


def get_device() -> str:
    """Return "cuda" if torch finds a GPU, and "cpu" otherwise."""
    return "cuda" if torch.cuda.is_available() else "cpu"


@contextmanager
def use_deterministic_kernels() -> Iterator[None]:
    """Run the block on one thread with deterministic kernels, then restore the thread count."""
    thread_count = torch.get_num_threads()
    torch.set_num_threads(1)
    try:
        with torch.backends.cudnn.flags(enabled=True, deterministic=True, allow_tf32=False):
            yield
    finally:
        torch.set_num_threads(thread_count)


def prepare_for_inference(network: Any, keep_weights: bool = True) -> Any:
    """Return a pretrained `network` on the device, in evaluation mode.

    On x86, linear layers run on oneDNN in the same precision, which is faster than torch's default,
    MKL. oneDNN copies the weights. `keep_weights=False` frees the originals, which is safe only if
    the network never reads them directly.
    """
    from transformers.pytorch_utils import Conv1D

    is_x86 = torch.backends.cpu.get_cpu_capability().startswith("AVX")
    if get_device() == "cpu" and is_x86 and torch.backends.mkldnn.is_available():
        with use_deterministic_kernels():
            for module in network.modules():
                if type(module) in (torch.nn.Linear, Conv1D):
                    weight = module.weight.detach()
                    weight = weight.T.contiguous() if type(module) is Conv1D else weight
                    packed_weight = torch.ops.mkldnn._reorder_linear_weight(weight)
                    module.forward = partial(_apply_linear, packed_weight, module.bias)
                    module.weight = module.weight if keep_weights else None
    return network.to(get_device()).eval()


def _apply_linear(packed_weight: Any, bias: Any, inputs: Any) -> Any:
    operator = torch.ops.mkldnn._linear_pointwise
    return operator(inputs.contiguous(), packed_weight, bias, "none", [], "")
