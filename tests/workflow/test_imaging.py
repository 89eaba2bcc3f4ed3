"""Imaging experiments from files to a report."""

import numpy as np
import tifffile

from tensorsweep.algebra.operators import FourierPtychography
from tensorsweep.data.named.packaged import photograph


def test_a_ptychography_stack_and_learners_with_their_own_options(project):
    red, _, blue = photograph("astronaut")[40:200:10, 150:310:10].T / 255
    specimen = ((0.5 + red) * np.exp(1j * blue.T))[None]
    pupil = np.hypot(*np.mgrid[-4:4, -4:4]) < 3.7
    offsets = [(i, j) for i in range(-4, 5, 2) for j in range(-4, 5, 2)]
    y = FourierPtychography(pupil, offsets, specimen.shape).amplitudes(specimen)
    counts = np.random.default_rng(0).poisson(3000 * y.reshape(-1, 8, 8) ** 2)
    tifffile.imwrite(project.folder / "stack.tif", counts.astype(np.uint32))
    np.save(project.folder / "pupil.npy", pupil)
    np.save(project.folder / "offsets.npy", offsets)
    files = {"intensities": "stack.tif", "pupil": "pupil.npy", "offsets": "offsets.npy"}
    slide = {
        "problem": "phase_retrieval",
        "data": {"source": "measured", "size": [16, 16], **files},
    }
    photo = {"problem": "denoising", "data": {"image": "coffee", "crop": 24}}
    learners = {"dct": {}, "plain": {"use": "dct", "refine": False}}
    learners["small"] = {"use": "tefdil", "patch": 4}
    project.write(
        experiments={
            "slide": {**slide, "solvers": {"tspr": {}}, "replicates": 1},
            "photo": {**photo, "solvers": learners, "replicates": 1},
        }
    )
    project.cli("run", "sweep.yaml", "--cores", "1")
    assert project.open("slide").test_misfit.item() < 0.05
    page = project.folder / "reports/slide.html"
    assert "Convergence in time" in page.read_text()
    assert "Frames: phase" in page.read_text()
    scores = project.open("photo").squeeze()
    assert scores.psnr.sel(solver="dct") > scores.psnr.sel(solver="plain")
    assert scores.n_parameters.sel(solver="small") == 2 * 4 * 8 + 3 * 3
