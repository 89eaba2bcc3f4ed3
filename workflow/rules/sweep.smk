rule sweep:
    """Compute the missing runs of all experiments on one Dask cluster."""
    input:
        datasets=LAUNCH.datasets,
    output:
        marker=LAUNCH.swept,
    threads: workflow.cores
    resources:
        dask="local",
        disk_mb=0,  # the default needs the inputs' sizes, and warns when `site` is read before them
    log:
        "logs/sweep.log",
    params:
        step=STEP,
        site=lambda wildcards, resources: shlex.join(site_options(resources)),
    conda:
        NO_SEPARATE_ENVIRONMENT
    shell:
        "{params.step} sweep {output.marker:q} --cores {threads} --dask {resources.dask:q} --site={params.site:q} --log {log:q}"
