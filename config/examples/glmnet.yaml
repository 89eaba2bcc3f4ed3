# yaml-language-server: $schema=../schema.json
experiments:
  glmnet:
    description: R's glmnet, from glmnet.R, beside our lasso and a tensor method.
    problem: regression
    data: {source: synthetic, shape: [10, 8, 6], true_rank: 2, true_sparsity: 3}
    grid:
      n_samples: [100, 200, 400]
    solvers:
      glmnet: {use: "glmnet.R:fit"}
      lasso: {}
      sparse_tucker: {}
    replicates: 5
