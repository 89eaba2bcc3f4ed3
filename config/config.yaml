# yaml-language-server: $schema=schema.json
# A small tour of the problems, on synthetic and real data, with no download.
seed: 0
experiments:
  tensor-regression:
    description: >-
      How many samples recover a sparse, low-rank 20×20×10 tensor of 4,000 coefficients? Using both
      kinds of structure takes fewer than using either one.
    problem: regression
    data: {source: synthetic, shape: [20, 20, 10], true_rank: 2, true_sparsity: [4, 4, 3], noise: 0.1}
    grid:
      n_samples: [60, 90, 130, 180, 250, 350]
    solvers:
      sparse_tucker: {rank: 2}
      tpgd: {rank: 2, sparsity: [9, 9, 7]}
      pgd_tucker: {rank: 2}
      pgd_cp: {rank: 2}
      lasso: {}
    replicates: 20
    success: {metric: rel_error, below: 0.1}
    quick: {replicates: 2, grid: {n_samples: [90, 250]}}

  serology-regression:
    description: >-
      Predict COVID-19 severity (0 to 4) from 6 antigens × 11 antibody measurements. Each replicate
      is a fresh split into training and test subjects.
    problem: regression
    data: {source: covid19}
    grid:
      rank: [1, 2, 3]
    solvers:
      sparse_tucker: {}
      tpgd: {sparsity: [4, 6]}
      pgd_tucker: {}
      ridge: {}
      lasso: {}
    replicates: 12
    quick: {replicates: 2}

  serology-classification:
    description: >-
      Real data: do antibody responses (6 antigens × 11 receptors) tell severe and fatal COVID-19
      from milder and negative cases? Ranks and penalties are chosen on each training set alone.
    problem: classification
    data: {source: covid19, positive: [severe, deceased]}
    grid:
      n_samples: [30, 60, 120, 320]
    solvers:
      cp_logistic: {rank: auto}
      cp_svm: {rank: auto}
      logistic: {}
      ridge: {}
    replicates: 10
    quick: {replicates: 2, grid: {n_samples: [60, 320]}}

  mnist-phase-retrieval:
    description: >-
      Fifty MNIST ones from the amplitudes of fewer real Gaussian measurements than pixels, at the
      ranks of Kwon's Table 4.1. The Bayesian correction leaves the model, so it can pass the floor.
      These are our variants; `tensorsweep run thesis` has the published algorithms and figures.
    problem: phase_retrieval
    data: {source: mnist, measurement: real}
    grid:
      ratio: [0.15, 0.25, 0.5]
    solvers:
      tspr: {rank: 3, frame_rank: [10, 10]}
      tspr-bayes: {use: tspr, rank: 3, frame_rank: [10, 10], correction: bayes}
      altmin_lowrap: {rank: 3, restarts: 0}
      altgdmin: {rank: 3, restarts: 0}
    replicates: 6
    quick: {replicates: 1, grid: {ratio: [0.25]}}

  denoising:
    description: >-
      Dictionaries learned from the patches of a noisy photograph, beside the fixed DCT, with and
      without the refinement that follows the sparse coding.
    problem: denoising
    data: {image: coffee, crop: 144, n_patches: 6000}
    grid:
      noise: [15, 40]
      refine: [false, true]
    solvers:
      dct: {}
      ksvd: {}
      tefdil: {}
      bcd: {rank: 4}
    replicates: 6
    statistic: mean
