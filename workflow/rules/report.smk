rule report:
    """Write the pages and figures that are out of date, and the index that configs share."""
    input:
        aggregated=LAUNCH.aggregated,
    output:
        pages=expand("reports/{name}.html", name=LAUNCH.stale_pages),
        marker=LAUNCH.reported,
    threads: workflow.cores
    log:
        "logs/report.log",
    params:
        step=STEP,
    conda:
        NO_SEPARATE_ENVIRONMENT
    shell:
        "{params.step} report {output.marker:q} --cores {threads} --log {log:q}"
