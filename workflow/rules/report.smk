rule report:
    """Write each experiment's page and figures, and the index that configs share."""
    input:
        aggregated=LAUNCH.aggregated,
    output:
        pages=expand("reports/{name}.html", name=LAUNCH.names),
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
