# yaml-language-server: $schema=schema.json
# SparseTucker beside TPGD, away from the published setting. Sugar is downloaded on first use.
seed: 1
experiments:
  sparse-tucker-thresholds:
    description: >-
      The published sizes with a Gaussian core, and with a Rademacher design. TPGD has three
      sparsities, of which the best can be taken.
    problem: regression
    data: {shape: [50, 50, 30], true_rank: 3, true_sparsity: [6, 6, 4], noise: 0.1}
    grid:
      variant: {zip: {design: [gaussian, rademacher], core: [gaussian, uniform]}}
    solvers:
      sparse_tucker: {rank: 3}
      tpgd-18: {use: tpgd, rank: 3, sparsity: [18, 18, 12]}
      tpgd-22: {use: tpgd, rank: 3, sparsity: [22, 22, 18]}
      tpgd-26: {use: tpgd, rank: 3, sparsity: [26, 26, 20]}
    success: {metric: rel_error, below: 0.1}
    search: {axis: n_samples, from: 150, to: 1000}
    replicates: 40
    quick: {replicates: 2}

  sparse-tucker-250:
    description: The published setting with 250 samples.
    problem: regression
    data: {shape: [50, 50, 30], true_rank: 3, true_sparsity: [6, 6, 4], noise: 0.1, n_samples: 250}
    solvers:
      sparse_tucker: {rank: 3}
    success: {metric: rel_error, below: 0.1}
    replicates: 50
    quick: {replicates: 2}

  sparse-tucker-real:
    description: Held-out fit on real data, with every setting but the rank at its default.
    problem: regression
    optional: true
    grid:
      source: [sugar, covid19]
    solvers:
      sparse_tucker: {rank: 3}
      tpgd: {rank: 3}
      pgd_tucker: {rank: 3}
      ridge: {}
    replicates: 30
    quick: {replicates: 2}
