rule report:
    """Write each experiment's page and figures, and the index that configs share."""
    input:
        aggregated=LAUNCH.aggregated,
    output:
        pages=expand("reports/{name}.html", name=LAUNCH.names),
        marker=LAUNCH.reported,
    threads: workflow.cores
    shell:
        STEP + " report {output.marker:q} --cores {threads}"
