rule sweep:
    """Compute the missing runs of all experiments on one Dask cluster. Logs to logs/sweep.log."""
    input:
        datasets=LAUNCH.datasets,
    output:
        marker=LAUNCH.swept,
    threads: workflow.cores
    resources:
        dask="local",
    shell:
        STEP + " sweep {output.marker:q} --cores {threads} --dask {resources.dask:q}"
