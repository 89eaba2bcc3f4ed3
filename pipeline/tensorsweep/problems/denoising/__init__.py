"""Image denoising with a dictionary that is learned from the noisy image's patches."""

from tensorsweep.problems.dictionary import PROBLEM as DICTIONARY
from tensorsweep.problems.spec import Problem
from tensorsweep.results.meta import Figure, Metric

_HERE = "tensorsweep.problems.denoising"
_NAMED = ("house", "castle", "mushroom", "astronaut", "chelsea", "coffee", "rocket")

PROBLEM = Problem(
    protocol=f"{_HERE}.protocol:Denoising",
    scorer=f"{_HERE}.scoring:score",
    sources={
        "file": f"{_HERE}.sources:NoisyImage",
        **{name: f"{_HERE}.named:{name.title()}" for name in _NAMED},
    },
    solvers={"dct": "tensorsweep.solvers.dictionary.dct:DCT", **DICTIONARY.solvers},
    metrics={
        "psnr": Metric(label="PSNR, dB", better="higher"),
        "ssim": Metric(label="SSIM", better="higher"),
        "noisy_psnr": Metric(label="PSNR before denoising, dB", better=None),
        "n_parameters": Metric(label="Learned parameters", better=None, log=True),
    },
    labels={
        "noise": r"Noise deviation $\sigma$, 8-bit levels",
        "photons": "Photons at white",
        "n_patches": "Training patches",
        "rank": "Separation rank $R$",
        "patch": "Patch side",
    },
    figures=[Figure(kind="scatter", x="n_parameters", y="psnr", title="PSNR against parameters")],
    pictures=f"{_HERE}.pictures:pictures",
)
