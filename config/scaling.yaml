# yaml-language-server: $schema=schema.json
# How the number of samples that recovery needs grows with dimension, found by adaptive search.
seed: 0
experiments:
  scaling-sparse:
    description: >-
      Rank-2 coefficients with 3 non-zeros in each factor column. Solvers that use the sparsity need
      few more samples as the modes grow; PGD-Tucker has to pay for every row.
    problem: regression
    data: {source: synthetic, true_rank: 2, true_sparsity: 3, noise: 0.1}
    grid: &dimensions
      shape: [[8, 8, 8], [12, 12, 12], [18, 18, 18], [27, 27, 27]]
    solvers:
      sparse_tucker: {rank: 2}
      tpgd: {rank: 2, sparsity: 7}
      pgd_tucker: {rank: 2}
    success: &success {metric: rel_error, below: 0.1}
    search: &search {axis: n_samples, from: 20, to: 1000}
    replicates: 60
    quick: &quick {replicates: 12, grid: {shape: [[8, 8, 8], [12, 12, 12]]}}

  scaling-dense:
    description: >-
      The same ranks with dense factors. Every solver's threshold now grows with the dimension.
    problem: regression
    data: {source: synthetic, true_rank: 2, noise: 0.1}
    grid: *dimensions
    solvers:
      sparse_tucker: {rank: 2}
      pgd_tucker: {rank: 2}
    success: *success
    search: *search
    replicates: 60
    quick: *quick
