rule sweep:
    """Compute the missing runs of all experiments on one Dask cluster."""
    input:
        datasets=LAUNCH.datasets,
    output:
        marker=LAUNCH.swept,
    threads: workflow.cores
    resources:
        dask="local",
    log:
        "logs/sweep.log",
    params:
        step=STEP,
    conda:
        NO_SEPARATE_ENVIRONMENT
    shell:
        "{params.step} sweep {output.marker:q} --cores {threads} --dask {resources.dask:q} --log {log:q}"
