rule report:
    """Write each experiment's page and figures, and the index."""
    input:
        aggregated=LAUNCH.aggregated,
    output:
        pages=expand("reports/{name}.html", name=[*LAUNCH.names, "index"]),
        marker=LAUNCH.reported,
    threads: workflow.cores
    shell:
        STEP + " report {output.marker:q} --cores {threads}"
