experiments:
  blobs:
    description: A generator and a metric from blobs.py, with a rank chosen by validation.
    problem: regression
    data: {source: "blobs.py:Blob"}
    grid:
      n_samples: [60, 120]
    solvers:
      pgd_tucker: {rank: {tune: [1, 2, 3]}}
      ridge: {}
    metrics:
      largest_weight: {use: "blobs.py:largest_weight", better: null}
    replicates: 2
