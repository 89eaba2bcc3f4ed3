"""What a page says. Each module turns an experiment into findings, figures and tables."""
