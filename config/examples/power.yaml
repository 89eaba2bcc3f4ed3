# yaml-language-server: $schema=../schema.json
experiments:
  power:
    description: The power of two one-sample tests at the 5% level, from power.py.
    run: "power.py:trial"
    grid:
      n: [10, 20, 40]
      effect: [0, 0.25, 0.5]
    solvers:
      t: {test: t}
      ranks: {test: wilcoxon}
    replicates: 2000
    metrics:
      mean: {truth: effect, interval: [low, high]}
    references:
      - {source: The noncentral t distribution, solver: t, metric: rejected, statistic: mean,
         at: {n: 20, effect: 0.5}, value: 0.5645}
      - {source: The noncentral t distribution, solver: t, metric: rejected, statistic: mean,
         at: {n: 40, effect: 0.5}, value: 0.8694}
