"""Patches of the Indian Pines scene, split by region."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from pydantic import Field

from tensorsweep.data.named.packaged import CREDITS, indian_pines
from tensorsweep.errors import InfeasibleError, InputError
from tensorsweep.problems.api import Arrays, Context
from tensorsweep.problems.supervised.sources.checks import checked
from tensorsweep.problems.supervised.sources.classes import ClassSource
from tensorsweep.wording import listed

MIN_REGIONS = 3
"""A class needs a region to train on, one to validate on and one to test on."""


class IndianPines(ClassSource):
    """Patches of patch × patch × 200 bands, labelled by the land cover of their centre.

    The scene is tiled with square regions, and only patches wholly inside one are taken. The
    regions are the groups of every split, so no pixel is ever on both sides of one.
    """

    patch: int = Field(5, ge=1, description="A patch's side in pixels; odd.")
    region: int = Field(18, ge=1, le=72, description="A region's side in pixels.")

    def read(self, context: Context) -> Arrays:
        if self.patch % 2 == 0:
            raise InputError(f"patch must be odd, so that it has a centre, not {self.patch}")
        if self.patch > self.region:
            raise InfeasibleError(f"a patch of {self.patch} does not fit a region of {self.region}")
        return context.load(read_patches, self.patch, self.region)


def read_patches(patch: int, region: int) -> Arrays:
    scene, cover = indian_pines()
    rows, cols = np.nonzero(cover[: cover.shape[0] - patch // 2, : cover.shape[1] - patch // 2])
    top, left = rows - patch // 2, cols - patch // 2
    inside = (np.minimum(top, left) >= 0) & (
        np.maximum(top % region, left % region) <= region - patch
    )
    labels, groups = cover[rows, cols], top // region * len(cover) + left // region
    classes = np.unique(cover)[1:]
    rare = [c for c in classes if len(np.unique(groups[inside & (labels == c)])) < MIN_REGIONS]
    keep = inside & ~np.isin(labels, rare)
    if len(classes) - len(rare) < 2:
        raise InfeasibleError(
            f"with regions of {region}, no two classes span {MIN_REGIONS} of them"
        )
    windows = sliding_window_view(scene.astype(np.float32), (patch, patch, scene.shape[2]))
    notes = [
        CREDITS["indian_pines"],
        f"{keep.sum()} patches, each inside one of {len(np.unique(groups[keep]))} regions of "
        f"{region} × {region} pixels. Splits keep regions whole.",
    ]
    if rare:
        notes.append(
            f"Left out, as in fewer than {MIN_REGIONS} regions: classes {listed(rare, 16)}."
        )
    X = windows[top[keep], left[keep], 0]
    return checked(X, labels[keep].astype("U2"), "indian_pines", notes, groups=groups[keep])
