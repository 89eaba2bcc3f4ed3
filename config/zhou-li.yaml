# yaml-language-server: $schema=schema.json
# Zhou and Li, Regularized matrix regression (JRSS-B, 2014), Table 2. Run: tensorsweep run zhou-li

experiments:
  zhou-li:
    description: >-
      Matrices of 64 × 64 with five covariates, from sparse to dense and from rank 1 to 20. The
      published methods were tuned on separate validation data; auto is not tuned at all.
    problem: regression
    data:
      source: binary_factors
      shape: [64, 64]
      n_samples: 500
      design_variance: unit
      noise: 1
      covariates: 5
    grid:
      true_density: [0.01, 0.05, 0.1, 0.2, 0.5]
      true_rank: [1, 5, 10, 20]
    solvers:
      auto: {}
    replicates: 100
    headline: test_rmse
    statistic: mean
    references:
      - &table
        source: Zhou and Li, Table 2, the best of four tuned methods
        solver: auto
        metric: test_rmse
        statistic: mean
        at: {true_density: 0.01, true_rank: 1}
        value: 1.18
      - {<<: *table, at: {true_density: 0.01, true_rank: 5}, value: 1.13}
      - {<<: *table, at: {true_density: 0.01, true_rank: 10}, value: 1.17}
      - {<<: *table, at: {true_density: 0.01, true_rank: 20}, value: 1.07}
      - {<<: *table, at: {true_density: 0.05, true_rank: 1}, value: 1.18}
      - {<<: *table, at: {true_density: 0.05, true_rank: 5}, value: 10.25}
      - {<<: *table, at: {true_density: 0.05, true_rank: 10}, value: 12.84}
      - {<<: *table, at: {true_density: 0.05, true_rank: 20}, value: 13.75}
      - {<<: *table, at: {true_density: 0.1, true_rank: 1}, value: 1.18}
      - {<<: *table, at: {true_density: 0.1, true_rank: 5}, value: 15.39}
      - {<<: *table, at: {true_density: 0.1, true_rank: 10}, value: 18.59}
      - {<<: *table, at: {true_density: 0.1, true_rank: 20}, value: 19.81}
      - {<<: *table, at: {true_density: 0.2, true_rank: 1}, value: 1.17}
      - {<<: *table, at: {true_density: 0.2, true_rank: 5}, value: 21.4}
      - {<<: *table, at: {true_density: 0.2, true_rank: 10}, value: 26.78}
      - {<<: *table, at: {true_density: 0.2, true_rank: 20}, value: 28.87}
      - {<<: *table, at: {true_density: 0.5, true_rank: 1}, value: 1.18}
      - {<<: *table, at: {true_density: 0.5, true_rank: 5}, value: 29.64}
      - {<<: *table, at: {true_density: 0.5, true_rank: 10}, value: 42.1}
      - {<<: *table, at: {true_density: 0.5, true_rank: 20}, value: 48.89}
    quick:
      grid: {true_density: [0.01, 0.5], true_rank: [1, 20]}
      replicates: 1
      references: []
