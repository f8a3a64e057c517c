"""PatchCore (Roth et al., 2022) on ResNet-50's stages 2 and 3, as the peer for defects."""

import math
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import torch
import transformers
from networks import RESNET
from PIL import Image
from torch.nn import functional

SIDE = 320  # the root of the largest area that a frame keeps
PATCHES = 20_000

_MEAN, _DEVIATION = np.float32([[0.485, 0.456, 0.406], [0.229, 0.224, 0.225]]) * 255


class PatchCore:
    """Its bank is a random sample. With too few good frames it repeats, and costs the same time."""

    def __init__(self, good: Sequence[Path]) -> None:
        self._network = transformers.AutoModel.from_pretrained(RESNET).eval()
        del self._network.encoder.stages[3]
        random, share = np.random.default_rng(0), math.ceil(PATCHES / len(good))
        parts = [
            it[np.resize(random.permutation(len(it)), share)] for it in map(self._patches, good)
        ]
        self._bank = torch.cat(parts)[:PATCHES]
        self._squares = self._bank.square().sum(dim=1)

    @torch.inference_mode()
    def score(self, path: Path) -> float:
        patches = self._patches(path)
        nearest = torch.addmm(self._squares, patches, self._bank.T, alpha=-2).amin(dim=1)
        return float((nearest + patches.square().sum(dim=1)).max().sqrt())

    @torch.inference_mode()
    def _patches(self, path: Path) -> torch.Tensor:
        with Image.open(path) as image:
            scale = min(1, SIDE / math.sqrt(image.width * image.height))
            small = image.convert("RGB").resize([round(it * scale) for it in image.size])
        pixels = torch.from_numpy((np.asarray(small, np.float32) - _MEAN) / _DEVIATION)
        stages = self._network(pixels.permute(2, 0, 1)[None], output_hidden_states=True)
        fine, coarse = (functional.avg_pool2d(it, 3, 1, 1) for it in stages.hidden_states[2:])
        coarse = functional.interpolate(coarse, fine.shape[2:], mode="bilinear")
        return torch.cat([fine, coarse], dim=1)[0].flatten(1).T.contiguous()
