"""Low-rank phase retrieval: recover frames X_k from the amplitudes y_k = |A_k* vec X_k|."""

from tensorsweep.problems.spec import Problem
from tensorsweep.results.meta import Metric

_HERE = "tensorsweep.problems.phase_retrieval"
_PUBLISHED = "tensorsweep.solvers.published.phase_retrieval"
_SOLVERS = "tensorsweep.solvers.phase_retrieval"

PROBLEM = Problem(
    protocol=f"{_HERE}.protocol:PhaseRetrieval",
    scorer=f"{_HERE}.scoring:score",
    sources={
        "synthetic": f"{_HERE}.synthetic:Synthetic",
        "mnist": f"{_HERE}.footage:Mnist",
        "mouse": f"{_HERE}.footage:Mouse",
        "plane": f"{_HERE}.footage:Plane",
        "file": f"{_HERE}.footage:File",
        "measured": f"{_HERE}.recorded:Recorded",
    },
    solvers={
        "tspr": f"{_SOLVERS}.tucker.tspr:TSPR",
        "altmin_lowrap": f"{_SOLVERS}.matrix.altmin_lowrap:AltMinLowRaP",
        "altmin_trunc": f"{_SOLVERS}.matrix.altmin_trunc:AltMinTrunc",
        "altgdmin": f"{_SOLVERS}.matrix.altgdmin:AltGDMin",
        "rwf": f"{_SOLVERS}.framewise.rwf:RWF",
        "twf": f"{_SOLVERS}.framewise.twf:TWF",
        "wf": f"{_SOLVERS}.framewise.wf:WF",
        "gs": f"{_SOLVERS}.framewise.gs:GerchbergSaxton",
        "hio": f"{_SOLVERS}.framewise.hio:HIO",
        "altminphase": f"{_SOLVERS}.framewise.altminphase:AltMinPhase",
        "phaselift": f"{_SOLVERS}.framewise.phaselift:PhaseLift",
        "tspr_published": f"{_PUBLISHED}.tspr:TSPRPublished",
        "altmin_lowrap_published": f"{_PUBLISHED}.altmin_lowrap:AltMinLowRaPPublished",
        "altmin_trunc_published": f"{_PUBLISHED}.altmin_trunc:AltMinTruncPublished",
        "altgdmin_published": f"{_PUBLISHED}.altgdmin:AltGDMinPublished",
    },
    metrics={
        "rel_error": Metric(label="Relative error", log=True, baseline="rel_error_floor"),
        "mat_dist": Metric(label="Phase-invariant distance", log=True, baseline="mat_dist_floor"),
        "test_misfit": Metric(label="Misfit of held-out amplitudes", log=True),
        "train_misfit": Metric(label="Misfit of fitted amplitudes", better=None, log=True),
        "rel_error_floor": Metric(label="Best relative error at that rank", better=None, log=True),
        "mat_dist_floor": Metric(label="Best distance at that rank", better=None, log=True),
    },
    labels={
        "ratio": "Measurements per pixel $m/n$",
        "noise": r"Noise deviation $\sigma$",
        "photons": "Photons a measurement",
        "measurement": "Measurements",
        "rank": "Rank across frames",
        "frame_rank": "Ranks within a frame",
        "true_rank": "True rank across frames",
        "true_frame_rank": "True ranks within a frame",
        "n_frames": "Frames $q$",
    },
    pictures=f"{_HERE}.pictures:pictures",
)
