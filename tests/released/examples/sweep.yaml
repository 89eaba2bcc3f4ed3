# Run with `tensorsweep run sweep.yaml`; `tensorsweep list` shows what else can go here.
seed: 0
experiments:
  first-sweep:
    problem: regression
    data: {source: synthetic, shape: [12, 12, 8], true_rank: 2, true_sparsity: 3}
    grid:
      n_samples: [80, 160, 320]
      noise: [0.1, 0.4]
    solvers:
      sparse_tucker: {rank: 2}
      pgd_tucker: {rank: 2}
      mine: {use: "my_solver.py:Ridge", alpha: 1e-3}
    replicates: 5
