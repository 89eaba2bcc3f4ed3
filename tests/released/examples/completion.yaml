experiments:
  completion:
    description: Tensor completion, a problem that is defined wholly in completion.py.
    problem: completion.py:PROBLEM
    data: {true_rank: 2}
    grid:
      observed: [0.05, 0.15, 0.5]
    solvers:
      masked_cp: {rank: 2}
    replicates: 4
    success: {metric: rel_error, below: 0.01}
