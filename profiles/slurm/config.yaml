# Every step is a SLURM job, and the sweep's job starts further jobs as its Dask workers.
# Copy this folder to set your site's partition, account and limits.
executor: tensorsweep
jobs: 16
cores: 16
latency-wait: 60
nolock: true
rerun-incomplete: true
rerun-triggers: [mtime]
scheduler: greedy
quiet: [rules, host, reason]

default-resources:
  mem_mb: 8000
  runtime: 60
  # These reach the workers' jobs too, as do qos, constraint, reservation, clusters and slurm_extra.
  # slurm_partition: normal
  # slurm_account: my_project
set-threads:
  sweep: 2
  report: 2
set-resources:
  sweep:
    runtime: 1440
    dask: slurm  # used when the config's `cluster` names no kind
