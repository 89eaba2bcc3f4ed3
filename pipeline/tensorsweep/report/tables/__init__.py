"""Tables, and their LaTeX, Markdown and CSV forms."""
