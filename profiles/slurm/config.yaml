# Every step is a SLURM job, and the sweep's job starts further jobs as its Dask workers.
# Copy this folder to set your site's partition, account and limits.
executor: slurm
jobs: 16
cores: 16
latency-wait: 60
nolock: true
rerun-incomplete: true
rerun-triggers: [mtime]
scheduler: greedy

# These work with or without an accounting database. Where an account is required, remove
# slurm-no-account and add slurm_account to default-resources.
slurm-no-account: true
slurm-status-command: squeue
slurm-init-seconds-before-status-checks: 5

default-resources:
  mem_mb: 8000
  runtime: 60
set-threads:
  sweep: 2
  report: 2
set-resources:
  sweep:
    runtime: 1440
    dask: slurm  # used when the config has no `cluster`
