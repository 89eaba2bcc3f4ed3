"""The findings, figures and HTML page of an experiment, from its result store alone."""
